// The projector page: it counts who has joined, and reloads when the class's link changes.
import { call, poll } from './api.js';
import { count, find, showText } from './dom.js';
import type { Class } from './types.js';

const POLL_MS = 3000;
const counter = find('#ach-count');

poll(async () => {
  const data = await call<Class>('GET', `classes/${counter.dataset.class}`);
  const shown = document
    .querySelector<HTMLAnchorElement>('#ach-link')
    ?.href.split('/')
    .pop();
  if (shown !== (data.link_open && !data.ended ? data.code : undefined)) {
    location.reload();
  }
  const joined = data.learners.filter(each => each.joined).length;
  showText(counter, joined ? `${count(joined, 'learner')} joined` : null);
}, POLL_MS);
