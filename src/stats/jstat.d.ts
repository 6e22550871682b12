declare module "jstat" {
  const jStat: { normal: { inv(probability: number, mean: number, deviation: number): number } };
  export default jStat;
}
