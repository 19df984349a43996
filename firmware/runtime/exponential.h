/* float32 functions, to about two units in the last place. The image links no maths library. */
#ifndef MJ_EXPONENTIAL_H
#define MJ_EXPONENTIAL_H

float mj_exp(float x);
float mj_expm1(float x); /* e^x - 1 */
float mj_log(float x);
float mj_logistic(float x);
float mj_tanh(float x);

#endif
