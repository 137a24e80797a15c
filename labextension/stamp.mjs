// The built bundle is committed, so that installing needs no Node.js. This ties it to its sources.
import { createHash } from 'node:crypto';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';

const { outputDir } = JSON.parse(readFileSync('package.json')).jupyterlab;
const stamp = `${outputDir}/sources.sha256`;
const inFolder = folder =>
  readdirSync(folder, { withFileTypes: true }).flatMap(entry => {
    const path = `${folder}/${entry.name}`;
    return entry.isDirectory() ? inFolder(path) : [path];
  });
const sources = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  ...inFolder('src'),
  ...inFolder('style')
];

const hash = createHash('sha256');
for (const file of sources.sort()) {
  hash.update(file).update(readFileSync(file));
}
const digest = `${hash.digest('hex')}\n`;

if (process.argv[2] === 'write') {
  writeFileSync(stamp, digest);
} else if (readFileSync(stamp, 'utf8') !== digest) {
  console.error(
    'The bundle is older than its sources. Run `npm run build` in labextension/.'
  );
  process.exit(1);
}
