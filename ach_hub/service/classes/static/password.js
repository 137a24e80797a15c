// The button on the Classes page that changes one's own password.
import { call } from './api.js';
import { openDialog } from './dialog.js';
import { field, find, h } from './dom.js';
const passwordField = (label, name, autocomplete) => field(label, { name, autocomplete, type: 'password', required: true });
find('#ach-password').onclick = () => openDialog({
    title: 'Change my password',
    body: [
        passwordField('Present password', 'old', 'current-password'),
        passwordField('New password', 'new', 'new-password'),
        h('p', {}, 'You are then logged out everywhere, and your API tokens end.')
    ],
    confirm: 'Change',
    async submit(controls) {
        await call('PUT', 'password', {
            old: controls.old.value,
            new: controls.new.value
        });
        location.reload();
    }
});
