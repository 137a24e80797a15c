// Finds learners by name and shows them a page at a time, so that a class of 1,000 draws quickly.
import { count, h, showText } from './dom.js';
import { isInSection } from './sections.js';
const PAGE = 100;
export class Pager {
    /** `onChange` is called when other learners are to be shown. */
    constructor(element, onChange) {
        /** The learners on all pages. */
        this.found = [];
        this.page = 0;
        this.search = h('input', {
            type: 'search',
            class: 'form-control form-control-sm ach-search',
            placeholder: 'Find a learner',
            'aria-label': 'Find a learner'
        });
        this.range = h('span', { class: 'small text-nowrap', role: 'status' });
        const go = (page) => {
            this.page = page;
            onChange();
        };
        this.search.oninput = () => go(0);
        this.turners = [-1, 1].map(step => h('button', {
            class: 'btn btn-sm btn-outline-secondary',
            'aria-label': `${step < 0 ? 'Previous' : 'Next'} ${count(PAGE, 'learner')}`,
            onclick: () => go(this.page + step)
        }, step < 0 ? '‹' : '›'));
        element.append(this.search, this.turners[0], this.range, this.turners[1]);
    }
    /** Return those of the learners that are to be shown. The last page leads round to the first. */
    choose(learners) {
        const wanted = this.search.value.trim().toLowerCase();
        const found = learners.filter(each => isInSection(each) &&
            `${each.name} ${each.full_name}`.toLowerCase().includes(wanted));
        this.found = found;
        const pages = Math.ceil(found.length / PAGE) || 1;
        this.page = (this.page + pages) % pages;
        const first = this.page * PAGE;
        const shown = found.slice(first, first + PAGE);
        this.turners.forEach(each => (each.hidden = pages === 1));
        showText(this.range, pages > 1
            ? `${first + 1}–${first + shown.length} of ${found.length}`
            : null);
        return shown;
    }
}
