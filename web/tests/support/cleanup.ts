/** A test's context, or anything else that cleans up. */
export interface Owner {
  after: (action: () => Promise<void>) => void;
}

const stacks = new WeakMap<Owner, AsyncDisposableStack>();

/** Like `after`, but last in, first out: a page must close before its server goes. */
export function atEnd(owner: Owner, action: () => Promise<void> | void): void {
  const stack = stacks.get(owner) ?? new AsyncDisposableStack();
  if (!stacks.has(owner)) owner.after(() => stack.disposeAsync());
  stacks.set(owner, stack);
  stack.defer(action);
}
