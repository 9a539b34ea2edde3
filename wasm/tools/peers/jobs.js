// The same two jobs in each library: data resident, and the result read back.

import * as jax from "@jax-js/jax";
import "@tensorflow/tfjs-backend-webgpu";
import * as tf from "@tensorflow/tfjs-core";
import { Context } from "../../dist/index.js";

export const LIBRARIES = {
  async treefold(values, factor, size) {
    const ctx = await Context.create({ device: "gpu" });
    const [x, a] = [ctx.array(values), ctx.array(factor, { shape: [size, size] })];
    return {
      sum: () => x.sum(),
      async gemm() {
        const product = a.matmul(a);
        return product.toTypedArray().finally(() => product.free());
      },
    };
  },

  async "TensorFlow.js"(values, factor, size) {
    if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js found no WebGPU");
    tf.env().set("WEBGPU_CPU_FORWARD", false);
    const [x, a] = [tf.tensor1d(values), tf.tensor2d(factor, [size, size])];
    const read = (tensor) => tensor.data().finally(() => tensor.dispose());
    return { sum: async () => (await read(tf.sum(x)))[0], gemm: () => read(tf.matMul(a, a)) };
  },

  async "jax-js"(values, factor, size) {
    await jax.init("webgpu");
    jax.defaultDevice("webgpu");
    const [x, a] = [jax.numpy.array(values), jax.numpy.array(factor).reshape([size, size])];
    return { sum: async () => (await x.ref.sum().data())[0], gemm: () => jax.numpy.matmul(a.ref, a.ref).data() };
  },
};
