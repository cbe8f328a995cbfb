export function mount(app) {
  const box = Object.assign(document.createElement('input'), { type: 'search', ariaLabel: 'Search' });
  box.oninput = app.show;
  app.decorators.push((row, item) => {
    row.hidden = !item.name.toLowerCase().includes(box.value.toLowerCase());
  });
  document.querySelector('header').append(box);
}
