export const byId = id => document.getElementById(id);

/** An element. Strings become text, never markup. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') {
      element[name] = value;
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? '' : value);
    }
  }
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}

/** Rebuild an element's children only if `data` has changed, and keep the focus in its place. */
export function show(element, data, build) {
  const key = JSON.stringify(data);
  if (element.shown === key) {
    return;
  }
  element.shown = key;
  const controls = () => [...element.querySelectorAll('button, input, a')];
  const focused = controls().indexOf(document.activeElement);
  element.replaceChildren(...build().flat().filter(Boolean));
  controls()[focused]?.focus({ preventScroll: true });
}

export function say(element, text) {
  element.hidden = !text;
  if (element.textContent !== (text ?? '')) {
    element.textContent = text;
  }
}

export const count = (n, noun) => `${n} ${noun}${n === 1 ? '' : 's'}`;

export function clock(seconds) {
  const time = new Date(seconds * 1000);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], {
    timeStyle: 'short',
    dateStyle: today ? undefined : 'medium'
  });
}

export function field(label, attributes, tag = 'input') {
  return h(
    'label',
    { class: 'form-label d-block mb-3' },
    label,
    h(tag, { class: 'form-control mt-1', ...attributes })
  );
}

/** Enter in such a field looks again, and doesn't submit its form. */
export function commitOnEnter(event) {
  if (event.key === 'Enter') {
    event.preventDefault();
    event.target.blur();
    event.target.focus();
  }
}

export function tick(label, attributes) {
  return h(
    'label',
    { class: 'form-check' },
    h('input', { class: 'form-check-input', type: 'checkbox', ...attributes }),
    label
  );
}

/**
 * Open a dialog, and return its form. `submit` gets the form's controls. If it throws, the dialog
 * stays open and says why. `form.attempt(work)` does the same for any other work.
 */
export function ask({ title, body, confirm, danger, submit }) {
  const error = h('p', {
    class: 'alert alert-danger ach-text mt-3',
    role: 'alert',
    hidden: true
  });
  const style = danger ? 'btn-danger' : 'btn-primary';
  const accept =
    confirm && h('button', { class: `btn ${style}`, name: 'accept' }, confirm);
  const close = h(
    'button',
    {
      class: 'btn btn-secondary',
      type: 'button',
      onclick: () => dialog.close()
    },
    confirm ? 'Cancel' : 'Close'
  );
  const form = h(
    'form',
    {},
    h('h2', { class: 'h4 mb-3' }, title),
    body,
    error,
    h('div', { class: 'd-flex gap-2 justify-content-end mt-3' }, close, accept)
  );
  const dialog = h(
    'dialog',
    {
      class: 'ach-dialog',
      'aria-label': title,
      onclose: () => dialog.remove()
    },
    form
  );
  form.attempt = async work => {
    say(error, null);
    try {
      await work();
    } catch (failure) {
      say(error, failure.message);
    }
  };
  form.addEventListener('input', () => say(error, null));
  form.onsubmit = async event => {
    event.preventDefault();
    if (accept && !accept.disabled) {
      accept.disabled = true;
      await form.attempt(async () => {
        await submit(form.elements);
        dialog.close();
      });
      accept.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
  return form;
}
