import { useState } from "preact/hooks";
import { tidy } from "../model/format.ts";
import type { Gpu, Info, Property } from "../model/machine.ts";
import { gpuTitle } from "../plots/specs.ts";
import { useDocument } from "../server/useDocument.ts";
import { Button } from "../ui/controls.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { Facts, Notice } from "../ui/text.tsx";

function List({ properties }: { properties: Property[] }) {
  const value = (text: string) => <bdi class={text.startsWith("N/A") ? "faint" : undefined}>{tidy(text)}</bdi>;
  return <Facts kind="properties" facts={properties.map(({ label, text }) => [label, value(text)])} />;
}

/** `version` changes when they are worth asking for again. */
export function Properties({ gpu, version }: { gpu: Gpu; version: unknown }) {
  const [all, setAll] = useState(false);
  const fetched = useDocument<Info>("info", {}, version);
  const info = fetched.document?.gpus.find(({ index }) => index === gpu.index);
  const toggle = (
    <Button kind="link" expanded={all} onClick={() => setAll(!all)}>
      {all ? "Show less" : "Show all"}
    </Button>
  );
  return (
    <Card title="Properties" class="gpu-properties" note={gpuTitle(gpu)} actions={toggle}>
      {gpu.notices.map(({ severity, text }, index) => (
        <Notice key={index} tone={severity}>
          {text}
        </Notice>
      ))}
      {!info && fetched.refusal && <Empty>The properties cannot be read. {fetched.refusal.error}</Empty>}
      {info && !all && <List properties={info.basic} />}
      {info &&
        all &&
        info.sections.map(({ title, properties }) => (
          <div key={title}>
            <h3 class="eyebrow">{title}</h3>
            <List properties={properties} />
          </div>
        ))}
    </Card>
  );
}
