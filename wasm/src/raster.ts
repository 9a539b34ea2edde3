// GeoTIFF decoding. It is a module of its own, `treefold/raster`, so that the core stays small.

/// <reference lib="esnext.disposable" preserve="true" />

import * as check from "./check.js";
import { type DType, fileBytes, type TypedArrayOf, viewOf } from "./dtype.js";
import start, { RasterHandle } from "./generated/raster.js";
import { loader, type WasmSource } from "./load.js";
import { keepNames, Resource } from "./resource.js";

/** As the core's `init`, for this module. */
export const init: (source?: WasmSource) => Promise<void> = loader(
  start,
  () => new URL("./raster.wasm", import.meta.url),
);

/** A rectangle of pixels, counted from the first stored row and column. */
export interface PixelWindow {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** The pixels of one band in a window, row by row. */
export interface Plane {
  readonly values: TypedArrayOf<DType>;
  /** 0 where a mask, alpha or `NODATA_VALUES` hides a pixel; undefined where nothing is hidden. */
  readonly mask: Uint8Array | undefined;
  /** The values that mean "no data", as GDAL matches them. It is the same for every window. */
  readonly nodataRange: [check.Scalar, check.Scalar] | undefined;
}

/** A GeoTIFF in memory. It decodes on the calling thread, so a page should open it in a Worker. */
export class Raster extends Resource {
  declare readonly width: number;
  declare readonly height: number;
  /** The number of bands, alpha included. */
  declare readonly bands: number;
  declare readonly dtype: DType;
  /** The nodata value as the file gives it. Files beside it, such as `.aux.xml`, are out of reach. */
  declare readonly nodata: number | undefined;
  /** GDAL's six coefficients from pixels to map coordinates. Control points and RPCs give none. */
  declare readonly transform: readonly number[] | undefined;
  declare readonly crs: string | undefined;
  /** Oddities that do not stop the raster from being read. */
  declare readonly warnings: readonly string[];

  /** `name` stands for the file in messages. */
  static async open(file: Blob | ArrayBuffer | Uint8Array, name = "the file"): Promise<Raster> {
    const bytes = fileBytes(file instanceof Blob ? await file.arrayBuffer() : file, "file");
    await init();
    const handle = RasterHandle.open(check.text(name, "name"), bytes);
    return Object.assign(new Raster(handle), handle.describe() as object);
  }

  /** Windows that follow the stored blocks, so that reading them all decodes each block once. */
  *windows(): Generator<PixelWindow, void> {
    for (let index = 0; ; index++) {
      const window = this.held<RasterHandle>().window(index);
      if (!window) return;
      const [x = 0, y = 0, width = 0, height = 0] = window;
      yield { x, y, width, height };
    }
  }

  /** Decodes a window of a band, or all of it. Bands count from 1. */
  read(band: number, window?: PixelWindow): Plane {
    const { count } = check;
    const checked = check.options(window, { x: count, y: count, width: count, height: count }, "window");
    const { x = 0, y = 0, width = this.width, height = this.height } = checked;
    const plane = this.held<RasterHandle>().read(count(band, "band"), x, y, width, height) as Plane & {
      bytes: Uint8Array<ArrayBuffer>;
    };
    return { values: viewOf(this.dtype, plane.bytes.buffer), mask: plane.mask, nodataRange: plane.nodataRange };
  }
}

keepNames({ Raster });
