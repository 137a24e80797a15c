import { call } from './api.js';
import { ask, byId, field, h } from './dom.js';

const secret = (label, name, autocomplete) =>
  field(label, { name, autocomplete, type: 'password', required: true });

byId('ach-password').onclick = () =>
  ask({
    title: 'Change my password',
    body: [
      secret('Present password', 'old', 'current-password'),
      secret('New password', 'new', 'new-password'),
      h('p', {}, 'You are then logged out everywhere, and your API tokens end.')
    ],
    confirm: 'Change',
    async submit(form) {
      await call('PUT', 'password', {
        old: form.old.value,
        new: form.new.value
      });
      location.reload();
    }
  });
