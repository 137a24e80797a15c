// Finds, builds and updates elements.

/** What an element may be given to hold. False, null and undefined are left out. */
export type Child = Node | string | number | false | null | undefined;
export type Children = Child | Child[];
/** A function is an event handler. False, null and undefined leave the attribute out. */
export type Attributes = Record<
  string,
  | string
  | number
  | boolean
  | URL
  | null
  | undefined
  | ((event: never) => unknown)
>;
export type EventAt<Target> = Event & { target: Target };
export type Input = HTMLInputElement;

/** Find an element that the page's template is known to have. */
export function find<Found extends HTMLElement = HTMLElement>(
  selector: string,
  within: ParentNode = document
): Found {
  const element = within.querySelector<Found>(selector);
  if (!element) {
    throw new Error(`The page has no ${selector}.`);
  }
  return element;
}

/** Return a form's controls by name. The caller says which ones the form has. */
export const controlsOf = <Controls>(form: HTMLFormElement) =>
  form.elements as Controls;

function toNodes(children: Children[]): (Node | string)[] {
  return children
    .flat()
    .map(child => (typeof child === 'number' ? `${child}` : child))
    .filter((child): child is Node | string => Boolean(child));
}

/** Build an element. Strings become text, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Children[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') {
      Object.assign(element, { [name]: value });
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? '' : String(value));
    }
  }
  element.append(...toNodes(children));
  return element;
}

export function setChildren(element: Element, children: Children[]): void {
  element.replaceChildren(...toNodes(children));
}

const rendered = new WeakMap<Element, string>();

/** Rebuild an element's children only if `data` has changed, and keep the focus in its place. */
export function render(
  element: Element,
  data: unknown,
  build: () => Children[]
): void {
  const key = JSON.stringify(data);
  if (rendered.get(element) === key) {
    return;
  }
  rendered.set(element, key);
  const controls = () => [
    ...element.querySelectorAll<HTMLElement>('button, input, a')
  ];
  const focused = controls().findIndex(each => each === document.activeElement);
  setChildren(element, build());
  controls()[focused]?.focus({ preventScroll: true });
}

/** Give an element these children, moving as few as need be. One that moves keeps the focus. */
export function arrange(parent: Element, children: Element[]): void {
  const focused = document.activeElement as HTMLElement | null;
  const wanted = new Set(children);
  [...parent.children]
    .filter(child => !wanted.has(child))
    .forEach(child => child.remove());
  children.forEach((child, n) => {
    if (parent.children[n] !== child) {
      parent.insertBefore(child, parent.children[n] ?? null);
    }
  });
  if (focused !== document.activeElement) {
    focused?.focus({ preventScroll: true });
  }
}

/** Put text in an element, and hide the element while there is none. */
export function showText(element: HTMLElement, text?: string | null): void {
  element.hidden = !text;
  if (element.textContent !== (text ?? '')) {
    element.textContent = text ?? '';
  }
}

/** Set what is between backticks as code. All of it stays text. */
export const withCode = (text: string): Child[] =>
  text
    .split(/`([^`\n]+)`/)
    .map((part, n) => (n % 2 ? h('code', { class: 'text-body' }, part) : part));

export const count = (n: number, noun: string) =>
  `${n} ${noun}${n === 1 ? '' : 's'}`;

/** Write bytes as a number of GiB. */
export const gib = (bytes: number) => (bytes / 2 ** 30).toFixed(1);

/** Write a time of day, with its date unless that is today. */
export function formatTime(seconds: number): string {
  const time = new Date(seconds * 1000);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], {
    timeStyle: 'short',
    dateStyle: today ? undefined : 'medium'
  });
}

export function field(
  label: string,
  attributes: Attributes,
  tag: 'input' | 'textarea' = 'input'
): HTMLLabelElement {
  return h(
    'label',
    { class: 'form-label d-block mb-3' },
    label,
    h(tag, { class: 'form-control mt-1', ...attributes })
  );
}

export function checkbox(
  label: string,
  attributes: Attributes
): HTMLLabelElement {
  return h(
    'label',
    { class: 'form-check' },
    h('input', { class: 'form-check-input', type: 'checkbox', ...attributes }),
    label
  );
}

/** A `keydown` handler that makes Enter fire the field's `change`, and not submit its form. */
export function commitOnEnter(event: KeyboardEvent): void {
  if (event.key === 'Enter') {
    const input = event.target as Input;
    event.preventDefault();
    input.blur();
    input.focus();
  }
}

export const copyOfTemplate = (selector: string) =>
  find<HTMLTemplateElement>(selector).content.cloneNode(true);
