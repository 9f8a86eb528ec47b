import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { tidy } from "../model/format.ts";
import { useStore } from "../state/store.ts";
import { switchTheme, theme } from "../state/theme.ts";
import { Button, type ButtonProps } from "./controls.tsx";
import { Icon } from "./Icon.tsx";
import { Name } from "./text.tsx";

interface BarProps {
  name?: string;
  note?: string;
  /** A note that tells screen readers when it changes. */
  state?: string;
  title?: string;
  children?: ComponentChildren;
}

/** The top of every page. It also gives the browser's tab its `title`. */
export function TopBar({ name, note, state, title = name ?? "", children }: BarProps) {
  const other = useStore(theme) === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.title = `${tidy(title)} · gpuscope`;
  }, [title]);
  return (
    <header class="top-bar row">
      <span class="brand row">
        <Icon name="plot" />
        gpuscope
      </span>
      <div class="subject">
        {name && <Name text={name} />}
        {(state ?? note) && (
          <span class="note roomy" role={state ? "status" : undefined}>
            <Name text={state ?? note ?? ""} />
          </span>
        )}
      </div>
      <div class="actions row">
        {children}
        <Button icon={other === "dark" ? "moon" : "sun"} label={`Switch to the ${other} theme`} onClick={switchTheme} />
      </div>
    </header>
  );
}

export interface CardProps {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  class?: string;
  id?: string;
  children: ComponentChildren;
}

export function Card({ title, note, actions, children, id, class: name = "" }: CardProps) {
  return (
    <section class={`card stack ${name}`} id={id} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span class="note">{note}</span>}
        {actions && <div class="actions row">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

type DialogProps = Pick<CardProps, "title" | "note" | "actions" | "children"> & { onClose: () => void };

/** A modal dialog. The browser traps the focus in it, and gives it back. */
export function Dialog({ title, note, actions, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const closeOnBackdrop = (event: MouseEvent) => event.target === dialog.current && close();
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose} onClick={closeOnBackdrop}>
      <header>
        <h2 id={id}>{title}</h2>
        {note && <span class="note roomy">{note}</span>}
        <div class="actions row">
          {actions}
          <Button icon="close" label="Close" onClick={close} />
        </div>
      </header>
      <div class="dialog-body" tabIndex={0}>
        {children}
      </div>
    </dialog>
  );
}

type DialogButtonProps = Pick<ButtonProps, "icon" | "kind" | "children"> & { label: string; title?: string };

/** A button that opens a dialog. */
export function DialogButton({ label, title = label, children, ...look }: DialogButtonProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...look} onClick={() => setOpen(true)}>
        {label}
      </Button>
      {open && (
        <Dialog title={title} onClose={() => setOpen(false)}>
          {children}
        </Dialog>
      )}
    </>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}
