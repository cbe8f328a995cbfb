export function mount(app) {
  app.decorators.push((row, { name, bought }) => {
    const box = Object.assign(document.createElement('input'), { type: 'checkbox', checked: bought, ariaLabel: name });
    box.onchange = () => app.call('buy', { name, bought: box.checked }).then(app.show);
    row.prepend(box);
  });
}
