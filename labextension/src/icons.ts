import { LabIcon } from '@jupyterlab/ui-components';

function icon(
  name: string,
  className: string,
  fill: string,
  path: string
): LabIcon {
  return new LabIcon({
    name: `ach-hub:${name}`,
    svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><path class="${className}" fill="${fill}" d="${path}"/></svg>`
  });
}

export const syllabusIcon = icon(
  'syllabus',
  'jp-icon3',
  '#616161',
  'M12 3 1 9l11 6 9-5v7h2V9zM5 13.5v4L12 21l7-3.5v-4L12 17z'
);
export const nsysIcon = icon(
  'nsys',
  '',
  '#5d9400',
  'M2 4h9v4H2zm11 0h5v4h-5zM6 10h16v4H6zm-4 6h5v4H2zm7 0h10v4H9z'
);
export const ncuIcon = icon(
  'ncu',
  '',
  '#5d9400',
  'M3 13h4v8H3zm7-10h4v18h-4zm7 5h4v13h-4z'
);
