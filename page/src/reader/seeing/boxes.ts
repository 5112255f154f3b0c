/** Rectangles, in the viewport's own pixels. */

export interface Edges {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export function viewport(): Edges {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

export function overlap(a: Edges, b: Edges): Edges {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

export function hasArea({ left, top, right, bottom }: Edges): boolean {
  return right > left && bottom > top;
}

export function areaOf(box: Edges): number {
  return hasArea(box) ? (box.right - box.left) * (box.bottom - box.top) : 0;
}

export function isFar(box: Edges): boolean {
  return box.bottom < 0 || box.top > innerHeight || box.right < 0 || box.left > innerWidth;
}

export function boxOf(element: Element): [number, number, number, number] {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [Math.round(x), Math.round(y), Math.round(width), Math.round(height)];
}
