(() => {
  const root = document.getElementById('ach-form');
  const form = root.closest('form');

  function showSyllabi() {
    const tutorial = new FormData(form).get('tutorial');
    for (const group of root.querySelectorAll('[data-tutorial]')) {
      group.hidden = group.disabled = group.dataset.tutorial !== tutorial;
      if (!group.disabled && !group.querySelector(':checked')) {
        group.querySelector('[data-default]').checked = true;
      }
    }
  }

  function updateLinks() {
    const choice = [...new FormData(form)].filter(([name, value]) => value || name === 'syllabus');
    const spawn = `${root.dataset.hub}spawn`;
    // By way of the login page, which would otherwise drop the part after #.
    const next = new URLSearchParams({ next: `${spawn}#${new URLSearchParams(choice)}` });
    const options = new URLSearchParams(choice.map(([name, value]) => [`opt-${name}`, value]));
    document.getElementById('ach-link-choose').href = `${root.dataset.hub}login?${next}`;
    document.getElementById('ach-link-start').href = `${spawn}?${options}`;
  }

  function preselect() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const error = document.getElementById('ach-link-error');
    error.hidden = true;
    for (const name of ['tutorial', 'syllabus', 'gpus', 'exclusive']) {
      const value = wanted.get(name);
      const controls = [
        ...root.querySelectorAll(`input[name=${name}]:enabled, [name=${name}] option`)
      ];
      const control = controls.find(each => each.value === value);
      if (control) {
        control[control.tagName === 'OPTION' ? 'selected' : 'checked'] = true;
      } else if (value !== null && error.hidden && ['tutorial', 'syllabus'].includes(name)) {
        error.textContent = `Your link names the ${name} "${value}", which is not here. Choose one below.`;
        error.hidden = false;
      }
      showSyllabi();
    }
    updateLinks();
  }

  form.addEventListener('change', () => {
    showSyllabi();
    updateLinks();
  });
  addEventListener('hashchange', preselect);
  addEventListener('pageshow', preselect);
  preselect();
})();
