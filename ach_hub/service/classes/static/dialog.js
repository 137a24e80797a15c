// The modal dialog in which every action asks its questions and shows its errors.
import { messageOf } from './api.js';
import { controlsOf, field, h, showText } from './dom.js';
export function openDialog({ title, body, confirm, danger, submit }) {
    const error = h('p', {
        class: 'alert alert-danger ach-text mt-3',
        role: 'alert',
        hidden: true
    });
    const close = () => dialog.close();
    const style = danger ? 'btn-danger' : 'btn-primary';
    const accept = confirm && h('button', { class: `btn ${style}`, name: 'accept' }, confirm);
    const cancel = h('button', { class: 'btn btn-secondary', type: 'button', onclick: close }, confirm ? 'Cancel' : 'Close');
    const form = h('form', {}, h('h2', { class: 'h4 mb-3' }, title), body, error, h('div', { class: 'd-flex gap-2 justify-content-end mt-3' }, cancel, accept));
    const dialog = h('dialog', {
        class: 'ach-dialog',
        'aria-label': title,
        onclose: () => dialog.remove()
    }, form);
    const controls = controlsOf(form);
    const attempt = async (work) => {
        showText(error, null);
        try {
            await work();
        }
        catch (failure) {
            showText(error, messageOf(failure));
        }
    };
    form.addEventListener('input', () => showText(error, null));
    form.onsubmit = async (event) => {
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
export const confirmationField = (name) => field(`Type ${name} to confirm`, {
    name: 'confirm',
    required: true,
    autocomplete: 'off'
});
/** Build a button that does something other than submit its dialog. */
export const sideButton = (label, onclick) => h('button', { type: 'button', class: 'btn btn-outline-secondary me-2', onclick }, label);
