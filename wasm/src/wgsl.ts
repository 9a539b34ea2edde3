// Your own element-wise functions and reductions, in WGSL. They run only on a GPU.

import { array, NDArray, operand } from "./array.js";
import * as check from "./check.js";
import type { Operand } from "./elementwise.js";
import { type ContextHandle, interopApply, interopWgslFunction, interopWgslReduction } from "./generated/core.js";
import type { WgslFunctionHandle, WgslReductionHandle } from "./generated/core.js";
import { keepNames, Resource } from "./resource.js";
import type { Session } from "./runtime.js";

/** An element-wise function in WGSL. `Context.wgslFunction` makes one. */
export class WgslFunction extends Resource {
  /** @internal */
  static async create(context: ContextHandle, session: Session, text: string, name: string): Promise<WgslFunction> {
    session.checkInterop("wgslFunction");
    const job = interopWgslFunction(context, check.text(text, "text"), check.text(name, "name"));
    return new WgslFunction(await session.wait<WgslFunctionHandle>(job));
  }

  /**
   * An expression that fuses like any other. Operands broadcast, and the result is masked where any of them is. An array
   * takes its parameter's type if that holds all values of its own, and otherwise needs a `cast`.
   */
  apply(...operands: Operand[]): NDArray {
    const some = array(operands.find((each) => each instanceof NDArray) ?? operands[0], "one operand");
    return some.wrap(interopApply(this.held(), check.listOf(operand)(operands, "operands")));
  }
}

/** A reduction in WGSL, for the `reduceWith` of an array or of an `Along`. `Context.wgslReduction` makes one. */
export class WgslReduction extends Resource {
  /** @internal */
  static async create(context: ContextHandle, session: Session, text: string): Promise<WgslReduction> {
    session.checkInterop("wgslReduction");
    const job = interopWgslReduction(context, check.text(text, "text"));
    return new WgslReduction(await session.wait<WgslReductionHandle>(job));
  }

  /** @internal */
  static handleOf(value: unknown): WgslReductionHandle {
    return value instanceof WgslReduction ? value.held() : check.refuse("reduction", "a WgslReduction", value);
  }
}

keepNames({ WgslFunction, WgslReduction });
