import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { tidy } from "../model/format.ts";
import { Button } from "../ui/controls.tsx";
import { Card, TopBar } from "../ui/layout.tsx";
import type { Document, Section } from "./blocks.ts";
import { BlockView } from "./BlockView.tsx";
import { CellView } from "./cells.tsx";

export function SectionView({ section }: { section: Section }) {
  const [chosen, choose] = useState(0);
  const { title, style, parts } = section;
  const views = section.blocks.length > 0 ? [{ ...section, title: "Overview" }, ...parts] : parts;
  const { blocks } = views[chosen] ?? section;
  const content = blocks.map((block, index) => <BlockView key={`${chosen} ${index}`} block={block} />);
  if (style === "notes") return <>{content}</>;
  if (style === "alarm" || style === "answer")
    return (
      <section
        class={`card stack ${style} ${blocks[0]?.type === "finding" ? blocks[0].severity : ""}`}
        aria-label={title}
      >
        {content}
      </section>
    );
  const menu = parts.length > 0 && (
    <select aria-label="Part to show" value={chosen} onChange={(event) => choose(Number(event.currentTarget.value))}>
      {views.map((view, index) => (
        <option key={index} value={index}>
          {tidy(view.title, 60)}
        </option>
      ))}
    </select>
  );
  return (
    <Card title={title} class={style === "side" ? "side" : "long"} actions={menu}>
      {content}
    </Card>
  );
}

interface SheetProps {
  document: Document;
  /** Its plots. */
  children: ComponentChildren;
  flames?: ComponentChildren;
}

/** Any document. */
export function Sheet({ document, children, flames }: SheetProps) {
  const { title, byline, badge, sections } = document;
  const view = (section: Section, index: number) => (
    <SectionView key={section.style === "alarm" ? index : section.title} section={section} />
  );
  const sides = sections.filter(({ style }) => style === "side");
  return (
    <main class="sheet stack document">
      <div class="heading stack">
        <h1 class={title.look && "command"}>
          <bdi>{tidy(title.text ?? "", 400)}</bdi>
        </h1>
        {(byline || badge.text) && (
          <p class="byline row">
            <span>{tidy(byline, 400)}</span>
            <CellView cell={badge} />
          </p>
        )}
      </div>
      {sections.map((section, index) => {
        if (section.style === "plots") return children;
        if (section.style === "flames") return flames;
        if (section.style !== "side") return view(section, index);
        return section === sides[0] && <div class="pair sides">{sides.map(view)}</div>;
      })}
    </main>
  );
}

export function PrintButton() {
  return <Button icon="print" label="Print" onClick={() => print()} />;
}

/** The top of a page that is a file. */
export function FileBar({ kind, name }: { kind: string; name: string }) {
  return (
    <TopBar name={kind} note={name} title={name}>
      <PrintButton />
    </TopBar>
  );
}
