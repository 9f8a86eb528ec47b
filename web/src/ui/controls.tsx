import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon.tsx";

export interface ButtonProps {
  onClick: () => void;
  icon?: IconName;
  /** For a button that shows only its icon. */
  label?: string;
  disabled?: boolean;
  expanded?: boolean;
  kind?: "link" | "primary";
  children?: ComponentChildren;
}

export function Button({ onClick, icon, label, disabled, expanded, kind, children }: ButtonProps) {
  // Not the attribute `disabled`: a button that its own click disables would drop the keyboard's focus.
  return (
    <button
      type="button"
      class={kind === "link" ? "link" : `button ${kind ?? ""}`}
      aria-label={label}
      title={label}
      aria-disabled={disabled}
      aria-expanded={expanded}
      onClick={disabled ? undefined : onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

type SearchProps = Record<"label" | "placeholder" | "value", string> & { onInput: (text: string) => void };

export function Search({ label, onInput, ...rest }: SearchProps) {
  return <input type="search" aria-label={label} {...rest} onInput={(event) => onInput(event.currentTarget.value)} />;
}

interface ChoiceProps<T> {
  label: string;
  options: readonly (readonly [value: T, text: string])[];
  value: T | undefined;
  onChange: (value: T) => void;
}

/** One of a few, all in sight. */
export function Choice<T>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map(([each, text]) => (
        <button key={text} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {text}
        </button>
      ))}
    </div>
  );
}
