import { summary } from './summary.js';

const app = {
  // Each widget may add a function here, which is given every row and its item.
  decorators: [],
  async call(action, request = {}) {
    return (await fetch(`/api/${action}`, { method: 'POST', body: JSON.stringify(request) })).json();
  },
  async show() {
    const items = await app.call('items');
    const rows = items.map((item) => {
      const row = Object.assign(document.createElement('li'), { textContent: item.name });
      for (const decorate of app.decorators) decorate(row, item);
      return row;
    });
    document.querySelector('ul').replaceChildren(...rows);
    document.querySelector('[role=status]').textContent = summary(items);
  },
};

for (const name of await (await fetch('/widgets.json')).json()) (await import(`./widgets/${name}`)).mount(app);
await app.show();
