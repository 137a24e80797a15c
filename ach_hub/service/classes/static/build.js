// How the build of a tutorial's environment stands.
import { h } from './dom.js';
export const cannotBeHad = (build) => build?.stage === 'failed' || build?.stage === 'refused';
/** Build the message, with the end of the log and any `controls` below it. */
export function describeBuild(build, ...controls) {
    const style = cannotBeHad(build) ? 'warning' : 'secondary';
    return h('div', { class: `alert alert-${style} py-2 ach-build` }, h('p', { class: 'mb-0' }, build.message), build.lines.length > 0 &&
        h('div', { class: 'ach-build-log mt-2', tabindex: 0 }, h('pre', { class: 'ach-text mb-0' }, build.lines.join('\n'))), controls.some(Boolean) &&
        h('div', { class: 'd-flex flex-wrap gap-2 align-items-center mt-2' }, controls));
}
