// The modal dialog in which every action asks its questions and shows its errors.
import { messageOf } from './api.js';
import { Children, controlsOf, field, h, showText } from './dom.js';

/** Runs some work, and shows the user any error that it throws. */
export type Attempt = (work: () => Promise<unknown>) => Promise<void>;

interface Options<Controls> {
  title: string;
  body: Children;
  /** The label of the button that submits. Without one, the dialog can only be closed. */
  confirm?: string;
  danger?: boolean;
  /** If this throws, the dialog stays open and says why. */
  submit?: (controls: Controls) => Promise<unknown>;
}

interface Dialog<Controls> {
  form: HTMLFormElement;
  controls: Controls;
  attempt: Attempt;
  close: () => void;
}

export function openDialog<Controls>({
  title,
  body,
  confirm,
  danger,
  submit
}: Options<Controls>): Dialog<Controls> {
  const error = h('p', {
    class: 'alert alert-danger ach-text mt-3',
    role: 'alert',
    hidden: true
  });
  const close = () => dialog.close();
  const style = danger ? 'btn-danger' : 'btn-primary';
  const accept =
    confirm && h('button', { class: `btn ${style}`, name: 'accept' }, confirm);
  const cancel = h(
    'button',
    { class: 'btn btn-secondary', type: 'button', onclick: close },
    confirm ? 'Cancel' : 'Close'
  );
  const form = h(
    'form',
    {},
    h('h2', { class: 'h4 mb-3' }, title),
    body,
    error,
    h('div', { class: 'd-flex gap-2 justify-content-end mt-3' }, cancel, accept)
  );
  const dialog: HTMLDialogElement = h(
    'dialog',
    {
      class: 'ach-dialog',
      'aria-label': title,
      onclose: () => dialog.remove()
    },
    form
  );
  const controls = controlsOf<Controls>(form);
  const attempt: Attempt = async work => {
    showText(error, null);
    try {
      await work();
    } catch (failure) {
      showText(error, messageOf(failure));
    }
  };
  form.addEventListener('input', () => showText(error, null));
  form.onsubmit = async event => {
    event.preventDefault();
    if (accept && !accept.disabled) {
      accept.disabled = true;
      await attempt(async () => {
        await submit?.(controls);
        close();
      });
      accept.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
  return { form, controls, attempt, close };
}

/** Build the field `confirm`, in which the user types a class's name before it is deleted. */
export const confirmationField = (name: string) =>
  field(`Type ${name} to confirm`, {
    name: 'confirm',
    required: true,
    autocomplete: 'off'
  });

/** Build a button that does something other than submit its dialog. */
export const sideButton = (label: string, onclick: () => unknown) =>
  h(
    'button',
    { type: 'button', class: 'btn btn-outline-secondary me-2', onclick },
    label
  );
