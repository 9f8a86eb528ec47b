import { type ComponentChildren, createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { tidy } from "../model/format.ts";
import { Button } from "../ui/controls.tsx";
import { Dialog } from "../ui/layout.tsx";
import { Listing } from "./Listing.tsx";
import type { Profile, SourceFile, SourcePlace } from "./profile.ts";

const SourcesContext = createContext<{ files: SourceFile[]; open?: (place: SourcePlace) => void }>({ files: [] });

/** The line that has most of the first kind of time that any line has. */
function costliestLine({ path, lines }: SourceFile): SourcePlace {
  const kind = lines[0]?.own.findIndex((_, index) => lines.some(({ own }) => own[index])) ?? 0;
  const [costliest] = lines.toSorted((first, second) => (second.own[kind] ?? 0) - (first.own[kind] ?? 0));
  return { file: path, line: costliest?.line ?? 1 };
}

interface Props {
  profile: Profile | null | undefined;
  /** The time that the profile is of, in words. */
  period: string;
  children: ComponentChildren;
}

/** Lets the links inside it open the profile's source files. */
export function Sources({ profile, period, children }: Props) {
  const [place, open] = useState<SourcePlace>();
  const files = profile?.files ?? [];
  const file = files.find(({ path }) => path === place?.file);
  const menu = files.length > 1 && (
    <select
      aria-label="File to show"
      value={file && files.indexOf(file)}
      onChange={({ currentTarget: { selectedIndex } }) => open(files.map(costliestLine)[selectedIndex])}
    >
      {files.map(({ name }, index) => (
        <option key={index} value={index}>
          {tidy(name, 80)}
        </option>
      ))}
    </select>
  );
  return (
    <SourcesContext.Provider value={{ files, open }}>
      {children}
      {profile && place && file && (
        <Dialog title={tidy(file.name, 80)} note={period} actions={menu} onClose={() => open(undefined)}>
          <Listing file={file} graphs={profile.graphs} line={place.line} />
        </Dialog>
      )}
    </SourcesContext.Provider>
  );
}

/** Plain text where the page does not have the file. */
export function SourceLink({ source, text, title }: { source?: SourcePlace; text: string; title?: string }) {
  const { files, open } = useContext(SourcesContext);
  return source && files.some(({ path }) => path === source.file) ? (
    <button type="button" class="link place" title={title} aria-haspopup="dialog" onClick={() => open?.(source)}>
      <bdi>{text}</bdi>
    </button>
  ) : (
    <bdi class="place" title={title}>
      {text}
    </bdi>
  );
}

export function SourceButton() {
  const { files, open } = useContext(SourcesContext);
  const [first] = files;
  return first ? <Button onClick={() => open?.(costliestLine(first))}>Source</Button> : null;
}
