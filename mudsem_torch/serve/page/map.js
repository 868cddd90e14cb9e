// The map. Points go straight into a pixel buffer, which keeps 100,000 of them fluid without WebGL.

const BACKGROUND = [14, 17, 24];
const CORNERS = [[96, 124, 255], [72, 214, 190], [244, 92, 128], [255, 196, 92]]; // bottom left to top right

export class TrackMap {
  constructor(canvas, onRegion) {
    Object.assign(this, { canvas, onRegion, points: new Float32Array(), words: [], marks: [], bounds: [-1, -1, 1, 1] });
    this.context = canvas.getContext("2d");
    new ResizeObserver(() => this.resize()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("keydown", (event) => this.key(event));
    for (const name of ["focus", "blur"]) canvas.addEventListener(name, () => this.redraw());
    this.resize();
  }

  load(points, { axes, words }) {
    Object.assign(this, { points, axes, words });
    const [left, bottom, right, top] = [Math.min, Math.max].flatMap((pick) =>
      [0, 1].map((axis) => points.reduce((best, value, at) => (at % 2 === axis ? pick(best, value) : best), points[axis] ?? 0)),
    );
    this.bounds = [left, bottom, right, top];
    this.colours = new Uint8Array((points.length / 2) * 3);
    for (let at = 0; at < points.length / 2; at++) {
      const x = (points[2 * at] - left) / (right - left || 1);
      const y = (points[2 * at + 1] - bottom) / (top - bottom || 1);
      const [u, v] = [x, y].map((share) => Math.min(Math.max(1.6 * share - 0.3, 0), 1));
      const weights = [(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v];
      for (let c = 0; c < 3; c++) this.colours[3 * at + c] = weights.reduce((sum, w, corner) => sum + w * CORNERS[corner][c], 0);
    }
    this.fit();
  }

  show(changes) {
    Object.assign(this, changes);
    this.redraw();
  }

  fit() {
    const [left, bottom, right, top] = this.bounds;
    this.scale = this.fitted = 0.86 * Math.min(this.width / (right - left || 1), this.height / (top - bottom || 1));
    this.show({ x: (left + right) / 2, y: (bottom + top) / 2 });
  }

  zoom(factor, about = [this.width / 2, this.height / 2]) {
    const [x, y] = this.toWorld(about);
    const scale = Math.min(Math.max(this.scale * factor, this.fitted / 2), this.fitted * 2000);
    const kept = this.scale / scale;
    this.show({ scale, x: x + (this.x - x) * kept, y: y + (this.y - y) * kept });
  }

  move(across, down) {
    this.show({ x: this.x + across / this.scale, y: this.y - down / this.scale });
  }

  toScreen([x, y]) {
    return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (y - this.y) * this.scale];
  }

  toWorld([x, y]) {
    return [this.x + (x - this.width / 2) / this.scale, this.y - (y - this.height / 2) / this.scale];
  }

  outline(one, other) {
    const [[x0, y0], [x1, y1]] = [this.toWorld(one), this.toWorld(other)];
    this.show({ box: { left: Math.min(x0, x1), bottom: Math.min(y0, y1), right: Math.max(x0, x1), top: Math.max(y0, y1) } });
  }

  pickAround([x, y], reach) {
    this.outline([x - reach, y - reach], [x + reach, y + reach]);
    this.onRegion(this.box, true);
  }

  resize() {
    this.width = Math.max(this.canvas.clientWidth, 1);
    this.height = Math.max(this.canvas.clientHeight, 1);
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    this.image = this.context.createImageData(this.canvas.width, this.canvas.height);
    this.fit();
  }

  wheel(event) {
    event.preventDefault();
    this.zoom(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100) / 400), [event.offsetX, event.offsetY]);
  }

  press(event) {
    const start = [event.offsetX, event.offsetY];
    const moving = event.shiftKey || event.button === 1 || event.pointerType === "touch";
    let last = start;
    this.canvas.setPointerCapture(event.pointerId);
    this.canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      if (moving) this.move(last[0] - x, last[1] - y);
      else this.outline(start, [x, y]);
      last = [x, y];
    };
    this.canvas.onpointerup = () => {
      this.canvas.onpointermove = this.canvas.onpointerup = null;
      if (Math.hypot(last[0] - start[0], last[1] - start[1]) < 4) this.pickAround(start, 10);
      else if (!moving) this.onRegion(this.box, false);
    };
  }

  key(event) {
    const action = {
      ArrowLeft: () => this.move(-40, 0),
      ArrowRight: () => this.move(40, 0),
      ArrowUp: () => this.move(0, -40),
      ArrowDown: () => this.move(0, 40),
      "+": () => this.zoom(1.4),
      "=": () => this.zoom(1.4),
      "-": () => this.zoom(1 / 1.4),
      0: () => this.fit(),
      Enter: () => this.pickAround([this.width / 2, this.height / 2], 40),
    }[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.drawPoints();
      this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      this.drawMarks();
      this.drawWords();
    });
  }

  drawPoints() {
    const { points, colours, image } = this;
    const { data, width, height } = image;
    new Uint32Array(data.buffer).fill(0xff000000 | (BACKGROUND[2] << 16) | (BACKGROUND[1] << 8) | BACKGROUND[0]);
    const crowd = points.length / 2 / (this.scale / this.fitted) ** 1.5;
    const size = Math.round(devicePixelRatio * Math.min(Math.max(Math.round(200 / Math.sqrt(crowd)), crowd > 3e5 ? 1 : 2), 6));
    const opacity = Math.min(Math.max(60 / Math.sqrt(crowd), 0.15), 0.85);
    const scale = this.scale * devicePixelRatio;
    const [left, top] = [(width - size) / 2 - this.x * scale, (height - size) / 2 + this.y * scale];
    for (let at = 0; at < points.length / 2; at++) {
      const x = Math.round(left + points[2 * at] * scale);
      const y = Math.round(top - points[2 * at + 1] * scale);
      if (x < 0 || y < 0 || x + size > width || y + size > height) continue;
      for (let row = 0; row < size; row++) {
        const inset = size > 3 && (row === 0 || row === size - 1) ? 1 : 0;
        for (let pixel = 4 * ((y + row) * width + x + inset), n = size - 2 * inset; n > 0; n--, pixel += 4) {
          for (let c = 0; c < 3; c++) data[pixel + c] += (colours[3 * at + c] - data[pixel + c]) * opacity;
        }
      }
    }
    this.context.putImageData(image, 0, 0);
  }

  drawMarks() {
    const { context, box } = this;
    const ring = (place, radius, fill) => {
      context.beginPath();
      context.arc(...this.toScreen(place), radius, 0, 2 * Math.PI);
      Object.assign(context, { fillStyle: fill, strokeStyle: "#0e1118", lineWidth: 2 });
      context.fill();
      context.stroke();
    };
    for (const place of this.marks) ring(place, 4.5, "#fff");
    if (this.chosen) ring(this.chosen, 8, "#ffb454");
    Object.assign(context, { strokeStyle: "#e8ecf4", lineWidth: 1 });
    if (box) context.strokeRect(...this.toScreen([box.left, box.top]), (box.right - box.left) * this.scale, (box.top - box.bottom) * this.scale);
    if (this.canvas.matches(":focus-visible")) context.strokeRect(this.width / 2 - 2, this.height / 2 - 2, 4, 4);
  }

  drawWords() {
    const { context, axes } = this;
    const write = (text, x, y) => {
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    };
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4, strokeStyle: "#0e1118d0" });
    const taken = [];
    this.words.forEach(({ word, x, y }, rank) => {
      Object.assign(context, { font: `${rank < 8 ? "600 15px" : "13px"} system-ui, sans-serif`, fillStyle: "#e8ecf4" });
      const [left, top] = this.toScreen([x, y]);
      const half = context.measureText(word).width / 2 + 4;
      if (taken.some((other) => Math.abs(other.left - left) < other.half + half && Math.abs(other.top - top) < 18)) return;
      taken.push({ left, top, half });
      write(word, left, top);
    });
    Object.assign(context, { font: "600 11px system-ui, sans-serif", fillStyle: "#98a3b8", textAlign: "left" });
    write(axes ? `↑ ${axes[1].toUpperCase()}   → ${axes[0].toUpperCase()}` : "SEMANTIC SPACE", 16, 28);
  }
}
