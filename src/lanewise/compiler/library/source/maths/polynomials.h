// Written by tools/fit_polynomials.py: edit that, not this.
// The binary digits of 2/pi, after one word for its integer part.
#define TWO_OVER_PI_WORDS \
  0x0000000000000000ul, 0xa2f9836e4e441529ul, 0xfc2757d1f534ddc0ul, 0xdb6295993c439041ul, \
  0xfe5163abdebbc561ul, 0xb7246e3a424dd2e0ul, 0x06492eea09d1921cul, 0xfe1deb1cb129a73eul, \
  0xe88235f52ebb4484ul, 0xe99c7026b45f7e41ul, 0x3991d639835339f4ul, 0x9c845f8bbdf9283bul, \
  0x1ff897ffde05980ful, 0xef2f118b5a0a6d1ful, 0x6d367ecf27cb09b7ul, 0x4f463f669e5fea2dul, \
  0x7527bac7ebe5f17bul, 0x3d0739f78a5292eaul, 0x6bfb5fb11f8d5d08ul, 0x56033046fc7b6babul

#if !IS_DOUBLE
#define HALF_PI_HIGH 0x1.921fb4p+0f
#define HALF_PI_LOW 0x1.4442dp-24f
#define HALF_PI_LOWEST 0x1.846988p-48f
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
#define LOG10_2_HIGH 0x1.344p-2f
#define LOG10_2_LOW 0x1.3509f6p-18f
// exp(x) = 1 + x P(x); error 2^-23.4
HELPER real exp_polynomial(real x) {
  real sum = 0x1.0fa7aep-7f;
  sum = FMA(sum, x, 0x1.573b4cp-5f);
  sum = FMA(sum, x, 0x1.555a7p-3f);
  sum = FMA(sum, x, 0x1.fffdc2p-2f);
  sum = FMA(sum, x, 0x1.fffff6p-1f);
  return sum;
}
// 2^x = 1 + x P(x); error 2^-23.4
HELPER real exp2_polynomial(real x) {
  real sum = 0x1.5bba46p-10f;
  sum = FMA(sum, x, 0x1.3cea88p-7f);
  sum = FMA(sum, x, 0x1.c6b752p-5f);
  sum = FMA(sum, x, 0x1.ebf9bcp-3f);
  sum = FMA(sum, x, 0x1.62e42ap-1f);
  return sum;
}
// expm1(x) = x + x^2 P(x); error 2^-26.2
HELPER real expm1_polynomial(real x) {
  real sum = 0x1.6bec0cp-10f;
  sum = FMA(sum, x, 0x1.1227f6p-7f);
  sum = FMA(sum, x, 0x1.555674p-5f);
  sum = FMA(sum, x, 0x1.5554bp-3f);
  sum = FMA(sum, x, 0x1.fffffep-2f);
  return sum;
}
// sinh(x) = x + x^3 P(x^2); error 2^-26.2
HELPER real sinh_polynomial(real x) {
  real sum = 0x1.122816p-7f;
  sum = FMA(sum, x, 0x1.5554bp-3f);
  return sum;
}
// cosh(x) = 1 + x^2 P(x^2); error 2^-34.3
HELPER real cosh_polynomial(real x) {
  real sum = 0x1.6d96e6p-10f;
  sum = FMA(sum, x, 0x1.55548p-5f);
  sum = FMA(sum, x, 0x1p-1f);
  return sum;
}
// sin(x) = x + x^3 P(x^2); error 2^-27.9
HELPER real sin_polynomial(real x) {
  real sum = -0x1.992ed6p-13f;
  sum = FMA(sum, x, 0x1.1106fep-7f);
  sum = FMA(sum, x, -0x1.555544p-3f);
  return sum;
}
// cos(x) = 1 + x^2 P(x^2); error 2^-24.6
HELPER real cos_polynomial(real x) {
  real sum = -0x1.643516p-10f;
  sum = FMA(sum, x, 0x1.553deep-5f);
  sum = FMA(sum, x, -0x1.ffffbp-2f);
  return sum;
}
// tan(x) = x + x^3 P(x^2); error 2^-25.6
HELPER real tan_polynomial(real x) {
  real sum = 0x1.378d88p-7f;
  sum = FMA(sum, x, 0x1.7e2452p-9f);
  sum = FMA(sum, x, 0x1.92530cp-6f);
  sum = FMA(sum, x, 0x1.b542b2p-5f);
  sum = FMA(sum, x, 0x1.112fe4p-3f);
  sum = FMA(sum, x, 0x1.5554d4p-2f);
  return sum;
}
// asin(x) = x + x^3 P(x^2); error 2^-27.6
HELPER real asin_polynomial(real x) {
  real sum = 0x1.596cc8p-5f;
  sum = FMA(sum, x, 0x1.8c28a2p-6f);
  sum = FMA(sum, x, 0x1.747e42p-5f);
  sum = FMA(sum, x, 0x1.3301e4p-4f);
  sum = FMA(sum, x, 0x1.5555c8p-3f);
  return sum;
}
// atan(x) = x + x^3 P(x^2); error 2^-25.8
HELPER real atan_polynomial(real x) {
  real sum = 0x1.7ed446p-9f;
  sum = FMA(sum, x, -0x1.0c2d16p-6f);
  sum = FMA(sum, x, 0x1.61fea6p-5f);
  sum = FMA(sum, x, -0x1.35570ap-4f);
  sum = FMA(sum, x, 0x1.b4e15p-4f);
  sum = FMA(sum, x, -0x1.230aep-3f);
  sum = FMA(sum, x, 0x1.9978f4p-3f);
  sum = FMA(sum, x, -0x1.5554dcp-2f);
  return sum;
}
// x^(-1/3); error 2^-8.3
HELPER real cbrt_polynomial(real x) {
  real sum = -0x1.2830b2p-5f;
  sum = FMA(sum, x, 0x1.5abc04p-2f);
  sum = FMA(sum, x, -0x1.3fb8eep+0f);
  sum = FMA(sum, x, 0x1.29c3bp+1f);
  sum = FMA(sum, x, -0x1.3347ccp+1f);
  sum = FMA(sum, x, 0x1.025ea2p+1f);
  return sum;
}
// log1p(x) = x + x^2 P(x); error 2^-25.0
HELPER real log_polynomial(real x) {
  real sum = 0x1.65c7bep-4f;
  sum = FMA(sum, x, -0x1.25049cp-3f);
  sum = FMA(sum, x, 0x1.318514p-3f);
  sum = FMA(sum, x, -0x1.535d2ep-3f);
  sum = FMA(sum, x, 0x1.98d2c2p-3f);
  sum = FMA(sum, x, -0x1.00049ap-2f);
  sum = FMA(sum, x, 0x1.5556f4p-2f);
  sum = FMA(sum, x, -0x1.fffffap-2f);
  return sum;
}
// 2 atanh(x/2) = x + x^3 P(x^2); error 2^-30.2
HELPER real atanh_polynomial(real x) {
  real sum = 0x1.31e0dep-9f;
  sum = FMA(sum, x, 0x1.995edp-7f);
  sum = FMA(sum, x, 0x1.55557ap-4f);
  return sum;
}
// erf(x) = -expm1(x P(x)); error 2^-22.3
HELPER real erf_polynomial(real x) {
  real sum = 0x1.c72644p-14f;
  sum = FMA(sum, x, -0x1.268a3ep-11f);
  sum = FMA(sum, x, -0x1.0fe132p-10f);
  sum = FMA(sum, x, 0x1.449f2p-6f);
  sum = FMA(sum, x, -0x1.a5aac2p-4f);
  sum = FMA(sum, x, -0x1.45f0f6p-1f);
  sum = FMA(sum, x, -0x1.20dd78p+0f);
  return sum;
}
// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 1/2); error 2^-23.3
HELPER real erfc_polynomial(real x) {
  real sum = 0x1.468684p-10f;
  sum = FMA(sum, x, 0x1.1aa592p-10f);
  sum = FMA(sum, x, -0x1.8d3932p-7f);
  sum = FMA(sum, x, 0x1.17ebb2p-5f);
  sum = FMA(sum, x, -0x1.e8134cp-5f);
  sum = FMA(sum, x, 0x1.098594p-4f);
  sum = FMA(sum, x, -0x1.85b4a8p-6f);
  sum = FMA(sum, x, -0x1.15c0acp-4f);
  sum = FMA(sum, x, 0x1.40c524p-1f);
  return sum;
}
// gamma(x + 1) = (x + 1)^(x + 1/2) exp(-x) (1 + t P(t)), with t = x / (x + 2); error 2^-22.8
HELPER real gamma_polynomial(real x) {
  real sum = -0x1.900554p-8f;
  sum = FMA(sum, x, 0x1.f1a7b4p-6f);
  sum = FMA(sum, x, -0x1.206928p-4f);
  sum = FMA(sum, x, 0x1.b82266p-4f);
  sum = FMA(sum, x, -0x1.0de2b6p-3f);
  sum = FMA(sum, x, 0x1.2d1ac2p-3f);
  sum = FMA(sum, x, -0x1.3c402ap-3f);
  return sum;
}
// lgamma(x) = (x - 1) (x - 2) P(x - 3/2); error 2^-23.6
HELPER real lgamma_polynomial(real x) {
  real sum = 0x1.7dbf12p-10f;
  sum = FMA(sum, x, -0x1.2314d8p-9f);
  sum = FMA(sum, x, 0x1.68f874p-10f);
  sum = FMA(sum, x, -0x1.4c06ep-9f);
  sum = FMA(sum, x, 0x1.703508p-8f);
  sum = FMA(sum, x, -0x1.3ab6e4p-7f);
  sum = FMA(sum, x, 0x1.12d02cp-6f);
  sum = FMA(sum, x, -0x1.00536cp-5f);
  sum = FMA(sum, x, 0x1.01b0a4p-4f);
  sum = FMA(sum, x, -0x1.2aed4ep-3f);
  sum = FMA(sum, x, 0x1.eeb95ap-2f);
  return sum;
}
// 2^x = 1 + x P(x); error 2^-23.5
HELPER real relaxed_exp2_polynomial(real x) {
  real sum = 0x1.e974eep-10f;
  sum = FMA(sum, x, 0x1.277858p-7f);
  sum = FMA(sum, x, 0x1.c91ce6p-5f);
  sum = FMA(sum, x, 0x1.ebdb56p-3f);
  sum = FMA(sum, x, 0x1.62e4bap-1f);
  return sum;
}
// sinpi(2x) = x (1/4 - x^2) P(x^2); error 2^-15.6
HELPER real relaxed_sin_polynomial(real x) {
  real sum = -0x1.fc7308p+4f;
  sum = FMA(sum, x, 0x1.07fe5cp+6f);
  sum = FMA(sum, x, -0x1.031bc4p+6f);
  sum = FMA(sum, x, 0x1.921bf4p+4f);
  return sum;
}
// cospi(2x) = 1 + x^2 P(x^2); error 2^-20.1
HELPER real relaxed_cos_polynomial(real x) {
  real sum = -0x1.529a2p+4f;
  sum = FMA(sum, x, 0x1.d6d1f4p+5f);
  sum = FMA(sum, x, -0x1.5525a8p+6f);
  sum = FMA(sum, x, 0x1.03b88ap+6f);
  sum = FMA(sum, x, -0x1.3bd312p+4f);
  return sum;
}

#else
#define HALF_PI_HIGH 0x1.921fb54442d18p+0
#define HALF_PI_LOW 0x1.1a62633145c06p-54
#define HALF_PI_LOWEST 0x1.c1cd129024e08p-107
#define LN2_HIGH 0x1.62e42fefa38p-1
#define LN2_LOW 0x1.ef35793c7673p-45
#define LOG10_2_HIGH 0x1.34413509f78p-2
#define LOG10_2_LOW 0x1.fef311f12b358p-46
// exp(x) = 1 + x P(x); error 2^-58.0
HELPER real exp_polynomial(real x) {
  real sum = 0x1.ad590bbe218fep-26;
  sum = FMA(sum, x, 0x1.28b002c3813f2p-22);
  sum = FMA(sum, x, 0x1.71df49ce2b8dcp-19);
  sum = FMA(sum, x, 0x1.a01996eb23716p-16);
  sum = FMA(sum, x, 0x1.a01a0110f801ep-13);
  sum = FMA(sum, x, 0x1.6c16c185832ep-10);
  sum = FMA(sum, x, 0x1.111111112fc0ep-7);
  sum = FMA(sum, x, 0x1.55555555500e1p-5);
  sum = FMA(sum, x, 0x1.55555555554b2p-3);
  sum = FMA(sum, x, 0x1.000000000000bp-1);
  sum = FMA(sum, x, 0x1p+0);
  return sum;
}
// 2^x = 1 + x P(x); error 2^-58.0
HELPER real exp2_polynomial(real x) {
  real sum = 0x1.e79bd1566b31fp-32;
  sum = FMA(sum, x, 0x1.e61b4ef6f8a93p-28);
  sum = FMA(sum, x, 0x1.b5267ccccb3aep-24);
  sum = FMA(sum, x, 0x1.62bfc79da9771p-20);
  sum = FMA(sum, x, 0x1.ffcbfba98ac72p-17);
  sum = FMA(sum, x, 0x1.4309130ed8a73p-13);
  sum = FMA(sum, x, 0x1.5d87fe78cd6adp-10);
  sum = FMA(sum, x, 0x1.3b2ab6fba011ap-7);
  sum = FMA(sum, x, 0x1.c6b08d7049fe8p-5);
  sum = FMA(sum, x, 0x1.ebfbdff82c5a4p-3);
  sum = FMA(sum, x, 0x1.62e42fefa39efp-1);
  return sum;
}
// expm1(x) = x + x^2 P(x); error 2^-55.6
HELPER real expm1_polynomial(real x) {
  real sum = 0x1.ae6bd1e9703e7p-26;
  sum = FMA(sum, x, 0x1.28a2365aad7e3p-22);
  sum = FMA(sum, x, 0x1.71de8837e5805p-19);
  sum = FMA(sum, x, 0x1.a019a71ce1ffap-16);
  sum = FMA(sum, x, 0x1.a01a0174e23c9p-13);
  sum = FMA(sum, x, 0x1.6c16c17ef5574p-10);
  sum = FMA(sum, x, 0x1.111111111907ep-7);
  sum = FMA(sum, x, 0x1.555555555225cp-5);
  sum = FMA(sum, x, 0x1.5555555555539p-3);
  sum = FMA(sum, x, 0x1.0000000000005p-1);
  return sum;
}
// sinh(x) = x + x^3 P(x^2); error 2^-61.7
HELPER real sinh_polynomial(real x) {
  real sum = 0x1.af5efea8a83dp-26;
  sum = FMA(sum, x, 0x1.71ddf8352086ap-19);
  sum = FMA(sum, x, 0x1.a01a01afeeb92p-13);
  sum = FMA(sum, x, 0x1.111111110f69dp-7);
  sum = FMA(sum, x, 0x1.5555555555559p-3);
  return sum;
}
// cosh(x) = 1 + x^2 P(x^2); error 2^-58.1
HELPER real cosh_polynomial(real x) {
  real sum = 0x1.28b059fb818d8p-22;
  sum = FMA(sum, x, 0x1.a01996868e9f2p-16);
  sum = FMA(sum, x, 0x1.6c16c185aad7fp-10);
  sum = FMA(sum, x, 0x1.555555555001fp-5);
  sum = FMA(sum, x, 0x1.000000000000cp-1);
  return sum;
}
// sin(x) = x + x^3 P(x^2); error 2^-57.9
HELPER real sin_polynomial(real x) {
  real sum = 0x1.5d8dfb36fa2cdp-33;
  sum = FMA(sum, x, -0x1.ae5e54678bbf7p-26);
  sum = FMA(sum, x, 0x1.71de356030ca6p-19);
  sum = FMA(sum, x, -0x1.a01a019bf56cap-13);
  sum = FMA(sum, x, 0x1.111111110f78fp-7);
  sum = FMA(sum, x, -0x1.5555555555548p-3);
  return sum;
}
// cos(x) = 1 + x^2 P(x^2); error 2^-53.8
HELPER real cos_polynomial(real x) {
  real sum = 0x1.1b89da8dcc81ep-29;
  sum = FMA(sum, x, -0x1.27df401f788ccp-22);
  sum = FMA(sum, x, 0x1.a019f80ddf1d8p-16);
  sum = FMA(sum, x, -0x1.6c16c163f9de9p-10);
  sum = FMA(sum, x, 0x1.555555554efa3p-5);
  sum = FMA(sum, x, -0x1.fffffffffff95p-2);
  return sum;
}
// tan(x) = x + x^3 P(x^2); error 2^-56.2
HELPER real tan_polynomial(real x) {
  real sum = 0x1.5f7028487f1f6p-16;
  sum = FMA(sum, x, -0x1.7b6033f6c620bp-15);
  sum = FMA(sum, x, 0x1.79e3de144f726p-14);
  sum = FMA(sum, x, -0x1.c666920fb072cp-16);
  sum = FMA(sum, x, 0x1.1f59b93b410bap-13);
  sum = FMA(sum, x, 0x1.d1dcec6fc2c7ap-13);
  sum = FMA(sum, x, 0x1.3807168c552eep-11);
  sum = FMA(sum, x, 0x1.7d59de51b6d0dp-10);
  sum = FMA(sum, x, 0x1.d6d95342ab0eep-9);
  sum = FMA(sum, x, 0x1.226e1179e2ce7p-7);
  sum = FMA(sum, x, 0x1.664f49b0702d8p-6);
  sum = FMA(sum, x, 0x1.ba1ba1b4404aap-5);
  sum = FMA(sum, x, 0x1.111111111867fp-3);
  sum = FMA(sum, x, 0x1.55555555554eep-2);
  return sum;
}
// asin(x) = x + x^3 P(x^2); error 2^-55.9
HELPER real asin_polynomial(real x) {
  real sum = 0x1.056cc93fc2f67p-5;
  sum = FMA(sum, x, -0x1.09d1348cc468ap-6);
  sum = FMA(sum, x, 0x1.3ff359a570f9ap-6);
  sum = FMA(sum, x, 0x1.abd16639dea4cp-8);
  sum = FMA(sum, x, 0x1.8ec2bc27a9998p-7);
  sum = FMA(sum, x, 0x1.c6fdcc45cebeep-7);
  sum = FMA(sum, x, 0x1.1c6be1105eb63p-6);
  sum = FMA(sum, x, 0x1.6e89f44b29384p-6);
  sum = FMA(sum, x, 0x1.f1c72c38747a7p-6);
  sum = FMA(sum, x, 0x1.6db6db427c43cp-5);
  sum = FMA(sum, x, 0x1.333333336e7cfp-4);
  sum = FMA(sum, x, 0x1.555555555539p-3);
  return sum;
}
// atan(x) = x + x^3 P(x^2); error 2^-55.0
HELPER real atan_polynomial(real x) {
  real sum = -0x1.53e4932f7d28ap-16;
  sum = FMA(sum, x, 0x1.d3b985be3a40ap-13);
  sum = FMA(sum, x, -0x1.312955d065853p-10);
  sum = FMA(sum, x, 0x1.f96b75d80e53dp-9);
  sum = FMA(sum, x, -0x1.2cf6c4aa70cf7p-7);
  sum = FMA(sum, x, 0x1.162bc51d1c0e4p-6);
  sum = FMA(sum, x, -0x1.a72626dea2127p-6);
  sum = FMA(sum, x, 0x1.1715a52dc3266p-5);
  sum = FMA(sum, x, -0x1.4f44ff7056dfep-5);
  sum = FMA(sum, x, 0x1.7ee3e53533ed8p-5);
  sum = FMA(sum, x, -0x1.ad32b3d65ebe4p-5);
  sum = FMA(sum, x, 0x1.e17815536439ap-5);
  sum = FMA(sum, x, -0x1.11089cce01c7fp-4);
  sum = FMA(sum, x, 0x1.3b12b2e05fc17p-4);
  sum = FMA(sum, x, -0x1.745d02300c467p-4);
  sum = FMA(sum, x, 0x1.c71c709e06cd5p-4);
  sum = FMA(sum, x, -0x1.2492491fa19dfp-3);
  sum = FMA(sum, x, 0x1.99999999840dfp-3);
  sum = FMA(sum, x, -0x1.555555555544cp-2);
  return sum;
}
// x^(-1/3); error 2^-8.3
HELPER real cbrt_polynomial(real x) {
  real sum = -0x1.2830b16f4682cp-5;
  sum = FMA(sum, x, 0x1.5abc0303f3fecp-2);
  sum = FMA(sum, x, -0x1.3fb8edb71dc55p+0);
  sum = FMA(sum, x, 0x1.29c3af853ced4p+1);
  sum = FMA(sum, x, -0x1.3347cc713a833p+1);
  sum = FMA(sum, x, 0x1.025ea20fb54bap+1);
  return sum;
}
// 2 atanh(x/2) = x + x^3 P(x^2); error 2^-59.5
HELPER real log_polynomial(real x) {
  real sum = 0x1.2f02d8f3b5ce6p-18;
  sum = FMA(sum, x, 0x1.39a1fcc5e9277p-16);
  sum = FMA(sum, x, 0x1.74663c495a18bp-14);
  sum = FMA(sum, x, 0x1.c71c5216747bdp-12);
  sum = FMA(sum, x, 0x1.24924941e0a2cp-9);
  sum = FMA(sum, x, 0x1.999999997fee9p-7);
  sum = FMA(sum, x, 0x1.5555555555592p-4);
  return sum;
}
// 2 atanh(x/2) = x + x^3/12 + x^5 P(x^2); error 2^-66.3
HELPER real atanh_polynomial(real x) {
  real sum = 0x1.0e4229f562d13p-20;
  sum = FMA(sum, x, 0x1.0f7ff744d6ac9p-18);
  sum = FMA(sum, x, 0x1.3b1eeb79da754p-16);
  sum = FMA(sum, x, 0x1.745ce9e65e7aap-14);
  sum = FMA(sum, x, 0x1.c71c722d5e1a9p-12);
  sum = FMA(sum, x, 0x1.2492492457db3p-9);
  sum = FMA(sum, x, 0x1.9999999999b3p-7);
  return sum;
}
// erf(x) = -expm1(x P(x)); error 2^-51.8
HELPER real erf_polynomial(real x) {
  real sum = 0x1.d5211dd0e4818p-44;
  sum = FMA(sum, x, -0x1.4aef2feb7ac36p-38);
  sum = FMA(sum, x, 0x1.ae9149055458ep-34);
  sum = FMA(sum, x, -0x1.577ac6cdb4cep-30);
  sum = FMA(sum, x, 0x1.78358001a82e4p-27);
  sum = FMA(sum, x, -0x1.2b4167dec0cfcp-24);
  sum = FMA(sum, x, 0x1.62d8906838363p-22);
  sum = FMA(sum, x, -0x1.393b7adad0e8ap-20);
  sum = FMA(sum, x, 0x1.885d9ccdc0138p-19);
  sum = FMA(sum, x, -0x1.183d0c855e122p-18);
  sum = FMA(sum, x, -0x1.27df386a71e1bp-19);
  sum = FMA(sum, x, 0x1.e4892cb715e8bp-16);
  sum = FMA(sum, x, -0x1.0c97235be1a68p-14);
  sum = FMA(sum, x, -0x1.b544f81234e31p-16);
  sum = FMA(sum, x, 0x1.356caa9446a45p-11);
  sum = FMA(sum, x, -0x1.bca73fe98cc6bp-10);
  sum = FMA(sum, x, 0x1.b6b7645ed511cp-13);
  sum = FMA(sum, x, 0x1.3966856f9b6a9p-6);
  sum = FMA(sum, x, -0x1.a4f4e2a14c42bp-4);
  sum = FMA(sum, x, -0x1.45f306dc9cc19p-1);
  sum = FMA(sum, x, -0x1.20dd750429b6cp+0);
  return sum;
}
// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 1/2); error 2^-52.3
HELPER real erfc_polynomial(real x) {
  real sum = 0x1.36b4bfd5fb19ap-34;
  sum = FMA(sum, x, 0x1.8074e3f55aa0ep-27);
  sum = FMA(sum, x, 0x1.09124ff4a8db5p-25);
  sum = FMA(sum, x, -0x1.0850f94e374b4p-24);
  sum = FMA(sum, x, -0x1.2c7e7c4ec32bfp-22);
  sum = FMA(sum, x, 0x1.78578ba64f2e4p-23);
  sum = FMA(sum, x, 0x1.cbc92d94055a7p-20);
  sum = FMA(sum, x, -0x1.89ff936292042p-22);
  sum = FMA(sum, x, -0x1.50d4464319dbep-17);
  sum = FMA(sum, x, 0x1.4c5d0e972982dp-19);
  sum = FMA(sum, x, 0x1.0655f7e2c6196p-14);
  sum = FMA(sum, x, -0x1.b913db5878aa1p-15);
  sum = FMA(sum, x, -0x1.98db1826fac7p-12);
  sum = FMA(sum, x, 0x1.ef1be2024cbe1p-11);
  sum = FMA(sum, x, 0x1.4b884c72f9b38p-10);
  sum = FMA(sum, x, -0x1.8574c4145f902p-7);
  sum = FMA(sum, x, 0x1.17ca2878fa332p-5);
  sum = FMA(sum, x, -0x1.e88b803a2aff6p-5);
  sum = FMA(sum, x, 0x1.098366a5b0056p-4);
  sum = FMA(sum, x, -0x1.85a15c58ab9bfp-6);
  sum = FMA(sum, x, -0x1.15c084bb9e84p-4);
  sum = FMA(sum, x, 0x1.40c522d7e4988p-1);
  return sum;
}
// gamma(x + 1) = (x + 1)^(x + 1/2) exp(-x) (1 + t P(t)), with t = x / (x + 2); error 2^-54.0
HELPER real gamma_polynomial(real x) {
  real sum = -0x1.67fa385ca2d76p-15;
  sum = FMA(sum, x, 0x1.ec7d94ec95c11p-12);
  sum = FMA(sum, x, -0x1.3f0d6901e9e8dp-9);
  sum = FMA(sum, x, 0x1.05e1b20768408p-7);
  sum = FMA(sum, x, -0x1.3458f5a349cdp-6);
  sum = FMA(sum, x, 0x1.18bc66e2f3efbp-5);
  sum = FMA(sum, x, -0x1.a288c25ec05c1p-5);
  sum = FMA(sum, x, 0x1.0cba10ffaabb5p-4);
  sum = FMA(sum, x, -0x1.37bf4d638aa9cp-4);
  sum = FMA(sum, x, 0x1.54d9720548d46p-4);
  sum = FMA(sum, x, -0x1.6ab57b2c65eb9p-4);
  sum = FMA(sum, x, 0x1.7f167008451e2p-4);
  sum = FMA(sum, x, -0x1.956db975c9553p-4);
  sum = FMA(sum, x, 0x1.afb8192396918p-4);
  sum = FMA(sum, x, -0x1.cfbcda48a01a1p-4);
  sum = FMA(sum, x, 0x1.f7e17785f3b4p-4);
  sum = FMA(sum, x, -0x1.14916c1a742edp-3);
  sum = FMA(sum, x, 0x1.2dcbc5cb337a3p-3);
  sum = FMA(sum, x, -0x1.3c467e37dac97p-3);
  return sum;
}
// lgamma(x) = (x - 1) (x - 2) P(x - 3/2); error 2^-53.2
HELPER real lgamma_polynomial(real x) {
  real sum = -0x1.189756fd13acp-18;
  sum = FMA(sum, x, 0x1.95c0be02f9d5fp-18);
  sum = FMA(sum, x, 0x1.8c18fcb66c7f3p-18);
  sum = FMA(sum, x, -0x1.fcbbc5126e128p-18);
  sum = FMA(sum, x, -0x1.b4bf919f73d56p-17);
  sum = FMA(sum, x, 0x1.2ba76b4d388bbp-16);
  sum = FMA(sum, x, -0x1.3081a3d0aa91dp-18);
  sum = FMA(sum, x, 0x1.3c5506c4ae49ap-17);
  sum = FMA(sum, x, -0x1.ea5aa950c4d56p-16);
  sum = FMA(sum, x, 0x1.78f705244526ap-15);
  sum = FMA(sum, x, -0x1.125ef85a465e3p-14);
  sum = FMA(sum, x, 0x1.b722e3f1f4d96p-14);
  sum = FMA(sum, x, -0x1.629bf3f0fa0d3p-13);
  sum = FMA(sum, x, 0x1.1ca5b0c1a09a4p-12);
  sum = FMA(sum, x, -0x1.cb3d92b819fbap-12);
  sum = FMA(sum, x, 0x1.7507a5035818cp-11);
  sum = FMA(sum, x, -0x1.313eb98fd7ddfp-10);
  sum = FMA(sum, x, 0x1.f814daeb6c878p-10);
  sum = FMA(sum, x, -0x1.a50350ba3c07bp-9);
  sum = FMA(sum, x, 0x1.64f065e195d76p-8);
  sum = FMA(sum, x, -0x1.34dbda17d9f2cp-7);
  sum = FMA(sum, x, 0x1.1334235334101p-6);
  sum = FMA(sum, x, -0x1.007aa83ceac2p-5);
  sum = FMA(sum, x, 0x1.01af62a29224bp-4);
  sum = FMA(sum, x, -0x1.2aed059bd609ap-3);
  sum = FMA(sum, x, 0x1.eeb95b094c192p-2);
  return sum;
}
#endif
