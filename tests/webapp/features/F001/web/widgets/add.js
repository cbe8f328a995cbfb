export function mount(app) {
  const form = document.createElement('form');
  form.innerHTML = '<label>New item <input required></label> <button>Add</button>';
  form.onsubmit = async (event) => {
    event.preventDefault();
    await app.call('add', { name: form.elements[0].value });
    form.reset();
    await app.show();
  };
  document.querySelector('header').append(form);
}
