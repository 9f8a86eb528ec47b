import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useStore } from "../state/store.ts";
import { switchTheme, theme } from "../state/theme.ts";
import { Button } from "./controls.tsx";
import { Icon } from "./Icon.tsx";

interface BarProps {
  title: string;
  subject?: ComponentChildren;
  children?: ComponentChildren;
}

/** The top of every page. It also names the browser's tab. */
export function TopBar({ title, subject, children }: BarProps) {
  const other = useStore(theme) === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.title = `${title} · gpuscope`;
  }, [title]);
  return (
    <header class="top-bar">
      <span class="brand">
        <Icon name="plot" />
        gpuscope
      </span>
      <div class="subject">{subject}</div>
      <div class="actions">
        {children}
        <Button icon={other === "dark" ? "moon" : "sun"} label={`Switch to the ${other} theme`} onClick={switchTheme} />
      </div>
    </header>
  );
}

interface CardProps {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  class?: string;
  id?: string;
  children: ComponentChildren;
}

export function Card({ title, note, actions, children, id, class: name = "" }: CardProps) {
  return (
    <section class={`card ${name}`} id={id} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span class="note">{note}</span>}
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** Modal while it is rendered. The browser traps the focus in it, and gives it back. */
export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={onClose}
      onClick={(event) => event.target === dialog.current && close()}
    >
      <header>
        <h2 id={id}>{title}</h2>
        <Button icon="close" label="Close" onClick={close} />
      </header>
      <div class="dialog-body" tabIndex={0}>
        {children}
      </div>
    </dialog>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}
