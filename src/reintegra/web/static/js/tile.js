// An image that the viewer fetches only while it is in view. `image` is undefined until it has come.

const RETRY_SECONDS = 2;

export class Tile {
  wanted = 1;
  held = 0;
  loading = false;

  constructor(address, box, tint) {
    Object.assign(this, { address, box, tint });
  }

  get current() {
    return this.held === this.wanted;
  }

  async load() {
    const version = this.wanted;
    this.loading = true;
    try {
      const response = await fetch(this.address);
      const image = await decoded(response, this.tint);
      this.image?.close();
      Object.assign(this, { image, held: version, box: JSON.parse(response.headers.get("Reintegra-Box")) ?? this.box });
    } catch {
      await new Promise((resume) => setTimeout(resume, 1000 * RETRY_SECONDS)); // the server may be restarting
    }
    this.loading = false;
  }
}

/** Given `tint` if it is a stencil. Null if the server has nothing to draw there, or refuses to. */
async function decoded(response, tint) {
  if (response.status >= 500) throw new Error(response.statusText);
  if (response.status !== 200) return null;
  const bitmap = await createImageBitmap(await response.blob());
  if (!tint) return bitmap;
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = tint;
  context.fillRect(0, 0, bitmap.width, bitmap.height);
  bitmap.close();
  return context.canvas.transferToImageBitmap();
}
