// The squarified layout of Bruls, Huizing and van Wijk: rows along the shorter side of what is left,
// each as long as that brings its tiles closer to squares.

// Takes positive sizes, the largest first, and gives each a rectangle within the width and height.
function squarify(sizes, width, height) {
  const scale = (width * height) / sizes.reduce((sum, size) => sum + size, 0);
  const areas = sizes.map((size) => size * scale);
  const free = { x: 0, y: 0, width, height };
  const tiles = [];
  while (tiles.length < areas.length) {
    const isColumn = free.width >= free.height;
    const side = isColumn ? free.height : free.width;
    const row = nextRow(areas, tiles.length, side);
    const depth = row.reduce((sum, area) => sum + area, 0) / side;
    let along = 0;
    for (const area of row) {
      const length = area / depth;
      tiles.push(
        isColumn
          ? { x: free.x, y: free.y + along, width: depth, height: length }
          : { x: free.x + along, y: free.y, width: length, height: depth },
      );
      along += length;
    }
    free[isColumn ? "x" : "y"] += depth;
    free[isColumn ? "width" : "height"] -= depth;
  }
  return tiles;
}

function nextRow(areas, start, side) {
  const worstRatio = (sum, smallest) =>
    Math.max((side * side * areas[start]) / (sum * sum), (sum * sum) / (side * side * smallest));
  let sum = areas[start];
  let end = start + 1;
  while (end < areas.length && worstRatio(sum + areas[end], areas[end]) <= worstRatio(sum, areas[end - 1])) {
    sum += areas[end++];
  }
  return areas.slice(start, end);
}
