// A worker for contrast-limited adaptive histogram equalisation (CLAHE) of a picture's luma.
//
// Each tile of a grid gets a tone curve from its own histogram, and each pixel blends the curves
// of the four nearest tiles. The black around the field is neither counted nor changed.

const TILES = 8;
const CLIP = 3; // A curve's steepest slope, near enough. More would show the sensor's noise.
const BLACK = 6;

onmessage = ({ data: bitmap, ports: [port] }) => {
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const image = context.getImageData(0, 0, canvas.width, canvas.height);
  equalise(image);
  context.putImageData(image, 0, 0);
  const result = canvas.transferToImageBitmap();
  port.postMessage(result, [result]);
};

const luma = (data, at) => (77 * data[at] + 150 * data[at + 1] + 29 * data[at + 2]) >> 8;

function equalise(image) {
  const { data, width, height } = image;
  const curves = histograms(image).map(toneCurve);
  const columns = Array.from({ length: width }, (_, x) => neighbours(x, width));
  for (let y = 0, at = 0; y < height; y++) {
    const row = neighbours(y, height);
    const above = curves.slice(row.before * TILES);
    const below = curves.slice(row.after * TILES);
    for (let x = 0; x < width; x++, at += 4) {
      const level = luma(data, at);
      if (level <= BLACK) continue;
      const { before, after, share } = columns[x];
      const upper = above[before][level] * (1 - share) + above[after][level] * share;
      const lower = below[before][level] * (1 - share) + below[after][level] * share;
      // The same step in each channel leaves the colour as it was.
      const step = upper * (1 - row.share) + lower * row.share - level;
      data[at] += step;
      data[at + 1] += step;
      data[at + 2] += step;
    }
  }
}

function histograms({ data, width, height }) {
  const counts = Array.from({ length: TILES * TILES }, () => new Float32Array(256));
  for (let y = 0, at = 0; y < height; y++) {
    const first = Math.floor((y * TILES) / height) * TILES;
    for (let x = 0; x < width; x++, at += 4) {
      const level = luma(data, at);
      if (level > BLACK) counts[first + Math.floor((x * TILES) / width)][level]++;
    }
  }
  return counts;
}

/** The running sum of the clipped histogram, with what was clipped spread over every level. */
function toneCurve(counts) {
  const sum = (values) => values.reduce((a, b) => a + b);
  const total = sum(counts) || 1;
  const shares = counts.map((count) => Math.min(count / total, CLIP / 256));
  const spread = (1 - sum(shares)) / 256;
  let below = 0;
  return shares.map((share) => 255 * (below += share + spread));
}

/** The tiles whose centres lie on either side of a position, and the share of the second. */
function neighbours(position, length) {
  const place = Math.min(Math.max(((position + 0.5) * TILES) / length - 0.5, 0), TILES - 1);
  const before = Math.floor(place);
  return { before, after: Math.min(before + 1, TILES - 1), share: place - before };
}
