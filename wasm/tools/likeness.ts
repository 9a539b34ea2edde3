// gzip finds repeats only within the last 32 KiB, so the order of a module's functions matters to its size.

/** About the shortest repeat that pays. */
const GRAM_BYTES = 6;
const WINDOW_BYTES = 24_000;
/** Keeps the tiniest functions from always seeming the most alike. */
const EXTRA_BYTES = 20;

/** A run of bytes. */
interface Gram {
  owners: Piece[];
  /** How many of its owners are in the window. */
  inWindow: number;
}

interface Piece {
  position: number;
  length: number;
  grams: Set<Gram>;
  /** How much of it the window holds, where rare grams count for more. */
  score: number;
}

function analyse(bodies: Buffer[]): Piece[] {
  const known = new Map<string, Gram>();
  return bodies.map((body, position) => {
    const piece: Piece = { position, length: body.length, grams: new Set(), score: 0 };
    for (let start = 0; start + GRAM_BYTES <= body.length; start++) {
      const key = body.toString("latin1", start, start + GRAM_BYTES);
      const gram = known.get(key) ?? { owners: [], inWindow: 0 };
      known.set(key, gram);
      piece.grams.add(gram);
    }
    for (const gram of piece.grams) gram.owners.push(piece);
    return piece;
  });
}

/** Moves a piece into the window, or out of it. */
function move(piece: Piece, change: 1 | -1): void {
  for (const gram of piece.grams) {
    const wasInWindow = gram.inWindow > 0;
    gram.inWindow += change;
    if (wasInWindow === gram.inWindow > 0) continue;
    const weight = change / Math.sqrt(gram.owners.length);
    for (const owner of gram.owners) owner.score += weight;
  }
}

/** The positions of the bodies, in an order where each is the most like those just before it. */
export function orderByLikeness(bodies: Buffer[]): number[] {
  const likeness = (piece: Piece) => piece.score / (piece.length + EXTRA_BYTES);
  const [left, window, order] = [analyse(bodies), [] as Piece[], [] as number[]];
  let windowBytes = 0;
  while (left.length > 0) {
    const next = left.reduce((best, piece) => (likeness(piece) > likeness(best) ? piece : best));
    left.splice(left.indexOf(next), 1);
    order.push(next.position);
    window.push(next);
    move(next, 1);
    windowBytes += next.length;
    while (windowBytes > WINDOW_BYTES && window.length > 1) {
      const oldest = window.shift()!;
      move(oldest, -1);
      windowBytes -= oldest.length;
    }
  }
  return order;
}
