/* ST's generator describes each tensor in numbered macros. These go through them. */
#ifndef MJ_ST_TENSORS_H
#define MJ_ST_TENSORS_H

#define MJ_ST_MAX_TENSORS 8
#define MJ_ALIGNED __attribute__((aligned(32)))
#define MJ_PADDED(size_bytes) (((size_bytes) + 7u) & ~7u)

/* MJ_EACH((2), f, IN) gives f(IN, 1) f(IN, 2). ST writes each count in parentheses. */
#define MJ_EACH(count, f, side) MJ_EACH_BY(MJ_EACH_NAME count, f, side)
#define MJ_EACH_NAME(count) MJ_EACH_##count
#define MJ_EACH_BY(name, f, side) name(f, side)
#define MJ_EACH_1(f, side) f(side, 1)
#define MJ_EACH_2(f, side) MJ_EACH_1(f, side) f(side, 2)
#define MJ_EACH_3(f, side) MJ_EACH_2(f, side) f(side, 3)
#define MJ_EACH_4(f, side) MJ_EACH_3(f, side) f(side, 4)
#define MJ_EACH_5(f, side) MJ_EACH_4(f, side) f(side, 5)
#define MJ_EACH_6(f, side) MJ_EACH_5(f, side) f(side, 6)
#define MJ_EACH_7(f, side) MJ_EACH_6(f, side) f(side, 7)
#define MJ_EACH_8(f, side) MJ_EACH_7(f, side) f(side, 8)

/* The value of a macro that is written in parentheses, or 0 if there is no such macro. */
#define MJ_OR_ZERO(name) MJ_SECOND(MJ_AFTER_COMMA name, 0, unused)
#define MJ_AFTER_COMMA(value) , value
#define MJ_SECOND(...) MJ_SECOND_OF(__VA_ARGS__)
#define MJ_SECOND_OF(first, second, ...) (second)

#endif
