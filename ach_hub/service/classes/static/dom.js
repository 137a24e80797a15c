// Finds, builds and updates elements.
/** Find an element that the page's template is known to have. */
export function find(selector, within = document) {
    const element = within.querySelector(selector);
    if (!element) {
        throw new Error(`The page has no ${selector}.`);
    }
    return element;
}
/** Return a form's controls by name. The caller says which ones the form has. */
export const controlsOf = (form) => form.elements;
function toNodes(children) {
    return children
        .flat()
        .map(child => (typeof child === 'number' ? `${child}` : child))
        .filter((child) => Boolean(child));
}
/** Build an element. Strings become text, never markup. */
export function h(tag, attributes = {}, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === 'function') {
            Object.assign(element, { [name]: value });
        }
        else if (value !== false && value !== null && value !== undefined) {
            element.setAttribute(name, value === true ? '' : String(value));
        }
    }
    element.append(...toNodes(children));
    return element;
}
export function setChildren(element, children) {
    element.replaceChildren(...toNodes(children));
}
const rendered = new WeakMap();
/** Rebuild an element's children only if `data` has changed, and keep the focus in its place. */
export function render(element, data, build) {
    const key = JSON.stringify(data);
    if (rendered.get(element) === key) {
        return;
    }
    rendered.set(element, key);
    const controls = () => [
        ...element.querySelectorAll('button, input, a')
    ];
    const focused = controls().findIndex(each => each === document.activeElement);
    setChildren(element, build());
    controls()[focused]?.focus({ preventScroll: true });
}
/** Give an element these children, moving as few as need be. One that moves keeps the focus. */
export function arrange(parent, children) {
    const focused = document.activeElement;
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
export function showText(element, text) {
    element.hidden = !text;
    if (element.textContent !== (text ?? '')) {
        element.textContent = text ?? '';
    }
}
/** Set what is between backticks as code. All of it stays text. */
export const withCode = (text) => text
    .split(/`([^`\n]+)`/)
    .map((part, n) => (n % 2 ? h('code', { class: 'text-body' }, part) : part));
export const count = (n, noun) => `${n} ${noun}${n === 1 ? '' : 's'}`;
/** Write bytes as a number of GiB. */
export const gib = (bytes) => (bytes / 2 ** 30).toFixed(1);
/** Write a time of day, with its date unless that is today. */
export function formatTime(seconds) {
    const time = new Date(seconds * 1000);
    const today = time.toDateString() === new Date().toDateString();
    return time.toLocaleString([], {
        timeStyle: 'short',
        dateStyle: today ? undefined : 'medium'
    });
}
export function field(label, attributes, tag = 'input') {
    return h('label', { class: 'form-label d-block mb-3' }, label, h(tag, { class: 'form-control mt-1', ...attributes }));
}
export function checkbox(label, attributes) {
    return h('label', { class: 'form-check' }, h('input', { class: 'form-check-input', type: 'checkbox', ...attributes }), label);
}
/** A `keydown` handler that makes Enter fire the field's `change`, and not submit its form. */
export function commitOnEnter(event) {
    if (event.key === 'Enter') {
        const input = event.target;
        event.preventDefault();
        input.blur();
        input.focus();
    }
}
export const copyOfTemplate = (selector) => find(selector).content.cloneNode(true);
