export function summary(items) {
  return `${items.filter((item) => item.bought).length} of ${items.length} bought`;
}
