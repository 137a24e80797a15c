import { PageConfig, URLExt } from '@jupyterlab/coreutils';

import { Session } from './api';

export function hubUrl(...parts: string[]): string {
  const prefix = PageConfig.getOption('hubPrefix');
  return PageConfig.getOption('hubHost') + URLExt.join(prefix, ...parts);
}

/** Return the address of the spawn page, where this server's tutorial is chosen. */
export function spawnUrl(): string {
  const names = ['hubServerUser', 'hubServerName']
    .map(option => encodeURIComponent(PageConfig.getOption(option)))
    .filter(Boolean);
  return hubUrl('spawn', ...names);
}

/** Return an address that offers to switch to one of a class's tutorials. */
export function classTutorialUrl(name: string, tutorial: string): string {
  const options = { 'opt-class': name, 'opt-tutorial': tutorial };
  return `${spawnUrl()}?${new URLSearchParams(options)}`;
}

/** Return an address that starts the same class, or the same tutorial and syllabus, again. */
export function startUrl(session: Session): string {
  const query = new URLSearchParams(session.spawn_query);
  if (!session.class) {
    query.set('opt-syllabus', session.syllabus ?? '');
  }
  return `${spawnUrl()}?${query}`;
}
