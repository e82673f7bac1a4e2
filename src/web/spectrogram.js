// The last few seconds of audio, with words over them.

const COLUMNS_A_SECOND = 160;
const BANDS = 90;
const TOP_HZ = 4500;
const WINDOW_SECONDS = 0.02;
const LABEL_HEIGHT = 40;

export class Spectrogram {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} rate
   */
  constructor(canvas, rate) {
    this.canvas = canvas;
    this.rate = rate;
    const size = Math.round(rate * WINDOW_SECONDS);
    this.taper = Float32Array.from({ length: size }, (_, i) => Math.sin(Math.PI * i / size) ** 2);
    this.waiting = new Float32Array();
    this.used = 0; // Samples before those that are waiting.
    this.count = 0; // Columns so far.
    /** @type {Float32Array[]} */
    this.columns = [];
  }

  /** @param {Float32Array} samples */
  add(samples) {
    const all = new Float32Array(this.waiting.length + samples.length);
    all.set(this.waiting);
    all.set(samples, this.waiting.length);
    const startOf = () => Math.round(this.count * this.rate / COLUMNS_A_SECOND) - this.used;
    for (; startOf() + this.taper.length <= all.length; ++this.count) {
      this.columns.push(this.levels(all.subarray(startOf())));
    }
    this.columns = this.columns.slice(-this.canvas.width);
    this.waiting = all.subarray(startOf());
    this.used += startOf();
  }

  /**
   * Each band's level from 0 to 1, by Goertzel's recurrence.
   * @param {Float32Array} samples
   */
  levels(samples) {
    const frame = this.taper.map((weight, index) => weight * samples[index]);
    return Float32Array.from({ length: BANDS }, (_, band) => {
      const hertz = (band + 0.5) * Math.min(TOP_HZ, this.rate / 2) / BANDS;
      const factor = 2 * Math.cos(2 * Math.PI * hertz / this.rate);
      let last = 0;
      let before = 0;
      for (const sample of frame) {
        const next = sample + factor * last - before;
        before = last;
        last = next;
      }
      const power = (last ** 2 + before ** 2 - factor * last * before) / frame.length ** 2;
      return Math.min(Math.max((10 * Math.log10(power + 1e-12) + 90) / 65, 0), 1);
    });
  }

  /** @param {import("./linnet.js").Word[]} words */
  draw(words) {
    const { width, height } = this.canvas;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const rows = height - LABEL_HEIGHT;
    const image = pen.createImageData(width, rows);
    this.columns.forEach((column, x) => {
      for (let y = 0; y < rows; ++y) {
        const level = column[Math.floor((rows - 1 - y) * BANDS / rows)];
        const pixel = 4 * (y * width + x);
        image.data[pixel] = 16 + 239 * level ** 2;
        image.data[pixel + 1] = 20 + 210 * level;
        image.data[pixel + 2] = 28 + 150 * Math.sqrt(level);
        image.data[pixel + 3] = 255;
      }
    });
    pen.clearRect(0, 0, width, height);
    pen.putImageData(image, 0, LABEL_HEIGHT);
    pen.font = "14px system-ui, sans-serif";
    pen.fillStyle = "#ffd27a";
    const first = this.count - this.columns.length;
    for (const [index, { text, start, end }] of words.entries()) {
      const x = start * COLUMNS_A_SECOND - first;
      const length = Math.max((end - start) * COLUMNS_A_SECOND, 2);
      pen.fillRect(x, LABEL_HEIGHT - 8, length, 4);
      const room = index + 1 < words.length ? words[index + 1].start - start : width;
      pen.fillText(text, x, LABEL_HEIGHT - 14, Math.max(room * COLUMNS_A_SECOND - 3, 8));
    }
  }
}
