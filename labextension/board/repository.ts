// A repository of the instructor's own: pasting it, what the hub found in it, and its access.
import { call, messageOf } from './api.js';
import {
  Child,
  controlsOf,
  count,
  EventAt,
  find,
  h,
  Input,
  render,
  showText
} from './dom.js';
import type { CheckFinding, Look, Repository, Tutorial } from './types.js';

interface Controls {
  url: Input;
  token: Input;
  ref: Input;
  look: HTMLButtonElement;
}

const POLL_MS = 500;
const isRunning = ({ state }: Look) => ['fetching', 'checking'].includes(state);

export const placeOf = ({ url, folder }: Repository) =>
  folder ? `the folder ${folder} of ${url}` : url;

/** The part of the page for a new class in which an address is pasted. */
export class RepositoryField {
  /** The last look at the repository, if that found a tutorial. */
  found: Look | null = null;
  /** The branch or commit of that look, as it was typed. */
  ref = '';
  private controls: Controls;
  private section = find('#ach-repository');
  private looks = 0;

  constructor(
    form: HTMLFormElement,
    private onChange: () => void
  ) {
    this.controls = controlsOf<Controls>(form);
    const { url, token, look } = this.controls;
    look.onclick = () => this.look();
    url.onkeydown = token.onkeydown = event => {
      if (event.key === 'Enter') {
        event.preventDefault();
        void this.look();
      }
    };
    url.oninput = () => this.forget();
  }

  /** Show or hide the fields. With a `tutorial`, also show what it holds. */
  show(isShown: boolean, tutorial?: Tutorial): void {
    if (isShown && this.section.hidden) {
      void this.suggestEarlier();
    }
    this.section.hidden = !isShown;
    render(find('#ach-found'), [tutorial], () =>
      tutorial ? describeTutorial(tutorial) : []
    );
  }

  /** Have the hub fetch and check the repository, and follow its progress. */
  async look(): Promise<void> {
    const { url, token, ref } = this.controls;
    const number = this.forget();
    if (!url.value.trim()) {
      this.say("Paste the repository's address first.", true);
      return;
    }
    this.say('Connecting…');
    this.ref = ref.value.trim();
    try {
      let look = await call<Look>('POST', 'repositories', {
        url: url.value,
        token: token.value,
        ref: this.ref || null
      });
      // The hub has the token now, and this page may be on a projector.
      token.value = '';
      url.value = url.value.replace(/(https:\/\/)[^/]*@/i, '$1');
      while (number === this.looks && isRunning(look)) {
        this.draw(look);
        await new Promise(resolve => setTimeout(resolve, POLL_MS));
        look = await call<Look>('GET', `repositories/${look.name}`);
      }
      if (number === this.looks) {
        this.draw(look);
        this.found = look.state === 'ready' ? look : null;
        this.onChange();
      }
    } catch (error) {
      if (number === this.looks) {
        this.say(messageOf(error), true);
      }
    }
  }

  /** Drop what was found, and return the number of the next look. */
  private forget(): number {
    this.say(null);
    ['#ach-access', '#ach-check'].forEach(id => render(find(id), 0, () => []));
    if (this.found) {
      this.found = null;
      this.onChange();
    }
    return ++this.looks;
  }

  private say(text: string | null, isProblem = false): void {
    showText(find('#ach-progress'), isProblem ? null : text);
    showText(find('#ach-problem'), isProblem ? text : null);
  }

  private draw(look: Look): void {
    const { token } = this.controls;
    const size = `${(look.bytes / 2 ** 20).toFixed(1)} MiB`;
    const texts = {
      fetching: `Fetching ${look.url}… ${look.bytes ? `${size} so far.` : ''}`,
      checking: 'Checking the lessons…',
      ready: `The hub has read ${placeOf(look)}.`,
      failed: look.problem
    };
    this.say(texts[look.state], look.state === 'failed');
    token.placeholder = look.has_token ? 'The hub has one' : '';
    const trust = async () => {
      const body = { trust_new_host_key: true };
      await call('PATCH', `repositories/${look.name}`, body).catch(() => null);
      await this.look();
    };
    render(find('#ach-access'), [look.name, look.state], () => [
      look.needs === 'deploy_key' && deployKey(look),
      hostKey(look, trust)
    ]);
    render(find('#ach-check'), [look.name, look.state], () =>
      look.state === 'ready' || look.findings.length ? describeCheck(look) : []
    );
    if (look.needs === 'token') {
      token.focus();
    }
  }

  private async suggestEarlier(): Promise<void> {
    const { repositories } = await call<{ repositories: Repository[] }>(
      'GET',
      'repositories'
    ).catch(() => ({ repositories: [] }));
    const urls = new Set(repositories.map(each => each.url));
    find('#ach-earlier').replaceChildren(
      ...[...urls].map(value => h('option', { value }))
    );
  }
}

export const deployKey = ({ deploy_key: key }: Repository): Child =>
  key &&
  h(
    'label',
    { class: 'form-label d-block' },
    "The hub's key. In the repository's settings, add it under Deploy keys, without write access.",
    h(
      'textarea',
      {
        class: 'form-control form-control-sm font-monospace mt-1',
        name: 'deploy_key',
        rows: 2,
        readonly: true,
        onfocus: ({ target }: EventAt<Input>) => target.select()
      },
      key
    )
  );

export const hostKey = (
  { host_key: key, needs }: Repository,
  trustNew: () => unknown
): Child =>
  key &&
  h(
    'p',
    { class: 'form-text' },
    'The hub knows the host by the key ',
    h('span', { class: 'font-monospace' }, key),
    '. Compare that with the fingerprints that the host publishes.',
    needs === 'host_key' &&
      h(
        'button',
        {
          type: 'button',
          class: 'btn btn-sm btn-outline-danger d-block mt-2',
          onclick: trustNew
        },
        'Trust its new key'
      )
  );

function list(summary: string, isOpen: boolean, items: HTMLElement): Child {
  items.classList.add('ach-list', 'small', 'mt-1', 'mb-0');
  items.tabIndex = 0;
  return h(
    'details',
    { class: 'mt-2', open: isOpen },
    h('summary', {}, summary),
    items
  );
}

function describeTutorial({ lessons, inferred }: Tutorial): Child[] {
  const solved = lessons.filter(each => each.solution).length;
  const rows = lessons.map(({ title, path }) =>
    h(
      'li',
      {},
      `${title} `,
      h('span', { class: 'text-body-secondary ms-1' }, path)
    )
  );
  const notes = inferred.map(text => h('li', {}, text));
  return [
    list(
      `${count(lessons.length, 'lesson')}${solved ? `, ${solved} with a solution` : ''}`,
      true,
      h('ol', {}, rows)
    ),
    inferred.length > 0 &&
      list('What the hub inferred', true, h('ul', {}, notes))
  ];
}

function describeCheck({ findings, more_findings: more }: Look): Child[] {
  if (!findings.length) {
    return [h('p', { class: 'mt-2 mb-0' }, 'The check found no faults.')];
  }
  const errors = findings.filter(each => each.level === 'error').length;
  const row = ({ path, level, message }: CheckFinding) =>
    h(
      'li',
      { class: 'mb-1' },
      h(
        'span',
        { class: `badge me-1 text-bg-${level === 'error' ? 'danger' : level}` },
        level
      ),
      h('strong', {}, `${path}: `),
      message
    );
  return [
    list(
      `The check found ${count(errors, 'error')} and ${count(findings.length - errors, 'warning')}` +
        (more ? `, and ${more} more that are not shown` : ''),
      errors > 0,
      h('ul', { class: 'list-unstyled' }, findings.map(row))
    )
  ];
}
