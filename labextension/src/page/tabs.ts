const CHOICE = 'ach-hub:page-tab';

/**
 * Turn each set of alternatives, such as C++ and Fortran, into tabs. Choosing one chooses its like
 * everywhere on the page, and on the pages that open later.
 */
export function addTabs(page: HTMLElement): void {
  const choosers = Array.from(page.querySelectorAll('.ach-tabs'), set => {
    const tabs = Array.from(
      set.querySelectorAll<HTMLElement>(':scope > .ach-tab')
    );
    const buttons = tabs.map(tab => {
      const title = tab.querySelector('.ach-title');
      const button = document.createElement('button');
      button.textContent = title?.textContent ?? '';
      button.onclick = () => chooseEverywhere(button);
      title?.remove();
      return button;
    });
    const bar = document.createElement('div');
    bar.className = 'ach-tab-bar';
    bar.append(...buttons);
    set.prepend(bar);
    const show = (chosen: number) =>
      tabs.forEach((tab, index) => {
        tab.hidden = index !== chosen;
        buttons[index].setAttribute('aria-pressed', `${index === chosen}`);
      });
    show(0);
    return (name: string | null, pressed?: HTMLElement) => {
      const own = buttons.findIndex(each => each === pressed);
      const like = buttons.findIndex(each => each.textContent === name);
      if (like !== -1) {
        show(own === -1 ? like : own);
      }
    };
  });

  function chooseEverywhere(button: HTMLElement): void {
    const { top } = button.getBoundingClientRect();
    localStorage.setItem(CHOICE, button.textContent);
    choosers.forEach(choose => choose(button.textContent, button));
    // The sets above have changed their height.
    page.scrollTop += button.getBoundingClientRect().top - top;
  }

  choosers.forEach(choose => choose(localStorage.getItem(CHOICE)));
}
