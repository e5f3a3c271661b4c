import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strict,
  {
    files: ["src/**"],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    rules: {
      eqeqeq: "error",
      // Text from a trace must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
