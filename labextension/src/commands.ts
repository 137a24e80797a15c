export const Command = {
  open: 'ach:open-file',
  openWith: 'docmanager:open',
  next: 'ach:next-lesson',
  previous: 'ach:previous-lesson',
  exercise: 'ach:next-exercise',
  choose: 'ach:choose-syllabus',
  changeTutorial: 'ach:change-tutorial',
  streamer: 'ach:open-streamer',
  terminal: 'ach:open-terminal',
  hand: 'ach:raise-hand',
  handIn: 'ach:hand-in',
  freeGpu: 'ach:free-gpu-memory',
  update: 'ach:update',
  restore: 'ach:restore-file',
  restoreAll: 'ach:restore-all',
  backups: 'ach:backups',
  resetPackages: 'ach:reset-packages',
  undoReset: 'ach:undo-reset',
  forgetReset: 'ach:forget-reset',
  download: 'ach:download-work'
} as const;

export const CATEGORY = 'Syllabus';
