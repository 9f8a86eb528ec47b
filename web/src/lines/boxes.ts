// A flame graph as a tree, and where its boxes go.

import type { Frame, Graph } from "./profile.ts";

export interface Box {
  /** The ground has none. */
  frame?: Frame;
  seconds: number;
  below?: Box;
  above: Box[];
}

/** A frame that has this share of the time of the one below it only continues that one. */
const nearlyAll = 0.9;

/** The places in `boxes` of the library frames that only pass their time on, from one library frame to the next. */
function passingBoxes({ boxes }: Graph, frames: readonly Frame[]): Set<number> {
  const continues = ([below, frame, seconds]: Graph["boxes"][number]) => {
    const [, frameBelow = -1, secondsBelow = 0] = boxes[below - 1] ?? [];
    return [frame, frameBelow].every((each) => frames[each]?.kind === "library") && seconds >= nearlyAll * secondsBelow;
  };
  const continued = boxes.filter(continues).map(([below]) => below - 1);
  return new Set(continued.filter((place) => boxes[place] && continues(boxes[place])));
}

/** With `brief`, frames that only pass their time on are left out. What stood on them moves down, and joins its equals. */
export function treeOf(graph: Graph, frames: readonly Frame[], brief: boolean): Box {
  const ground: Box = { seconds: graph.seconds, above: [] };
  const boxes = [ground];
  const folded = brief ? passingBoxes(graph, frames) : undefined;
  for (const [place, [under, number, seconds]] of graph.boxes.entries()) {
    const [below, frame] = [boxes[under] ?? ground, frames[number]];
    if (folded?.has(place)) {
      boxes.push(below);
      continue;
    }
    let box = below.above.find((each) => each.frame === frame);
    if (!box) below.above.push((box = { frame, seconds: 0, below, above: [] }));
    box.seconds += seconds;
    boxes.push(box);
  }
  for (const box of new Set(boxes)) box.above.sort((first, second) => second.seconds - first.seconds);
  return ground;
}

/** From the ground up to the box itself. */
const towerOf = (box: Box): Box[] => (box.below ? [...towerOf(box.below), box] : [box]);
const nameOf = ({ frame }: Box) => `${frame?.name ?? ""}\n${frame?.place ?? ""}`;

/** Names a box in a way that outlasts its tree, which is made anew when a recording grows. */
export const pathOf = (box: Box) => towerOf(box).slice(1).map(nameOf);

/** The box at the end of the path, or the last one on it that this tree has. */
export function follow(ground: Box, path: readonly string[]): Box {
  let box = ground;
  for (const name of path) {
    const next = box.above.find((each) => nameOf(each) === name);
    if (!next) break;
    box = next;
  }
  return box;
}

/** `left` and `width` are shares of the graph's width. */
export interface Placed {
  box: Box;
  level: number;
  left: number;
  width: number;
}

/** `zoomed` and the boxes below it fill the width. Those narrower than `least` are left out. A level runs from left to right. */
export function layOut(zoomed: Box, least: number): Placed[] {
  const placed = towerOf(zoomed).map((box, level) => ({ box, level, left: 0, width: 1 }));
  const stack = (below: Box, level: number, left: number) => {
    for (const box of below.above) {
      const width = box.seconds / zoomed.seconds;
      if (width < least) break;
      placed.push({ box, level, left, width });
      stack(box, level + 1, left);
      left += width;
    }
  };
  stack(zoomed, placed.length, 0);
  return placed;
}

/** The box that an arrow key leads to. */
export function neighbour(placed: readonly Placed[], from: Placed, key: string): Placed | undefined {
  const level = placed.filter((each) => each.level === from.level);
  const moves: Partial<Record<string, Placed>> = {
    ArrowUp: placed.find(({ box }) => box.below === from.box),
    ArrowDown: placed.find(({ box }) => box === from.box.below),
    ArrowLeft: level[level.indexOf(from) - 1],
    ArrowRight: level[level.indexOf(from) + 1],
  };
  return moves[key];
}
