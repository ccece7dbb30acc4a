// The place of the first item that passes a test which all later ones pass too.
export function firstPlace(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle], middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Add an item to a list that is in order of `start`, after any that start with it.
export function insertByStart(items, item) {
  items.splice(
    firstPlace(items, (each) => each.start > item.start),
    0,
    item,
  );
}
