; Ovir's runtime: text in and out as `ovir run` has it, and a stack for deep recursion.

declare noalias ptr @malloc(i64)
declare noalias ptr @calloc(i64, i64)
declare void @free(ptr)
declare void @exit(i32) noreturn
declare i32 @dup2(i32, i32)
declare i32 @fflush(ptr)
declare i32 @putchar(i32)
declare i32 @printf(ptr, ...)
declare void @perror(ptr)
declare i64 @strlen(ptr)
declare i64 @strspn(ptr, ptr)
declare i32 @strcmp(ptr, ptr)
declare double @strtod(ptr, ptr)
declare float @strtof(ptr, ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare ptr @llvm.stacksave.p0()
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

@ovir.stack = internal global i64 0
@ovir.true = private constant [5 x i8] c"true\00"
@ovir.false = private constant [6 x i8] c"false\00"
@ovir.0 = private constant [2 x i8] c"0\00"
@ovir.minus1 = private constant [3 x i8] c"-1\00"
@ovir.decimal = private constant [5 x i8] c"%lld\00"
@ovir.fixed = private constant [6 x i8] c"%.17f\00"
@ovir.scientific = private constant [6 x i8] c"%.17e\00"
@ovir.nan = private constant [4 x i8] c"NaN\00"
@ovir.infinity = private constant [10 x i8] c"-Infinity\00"
@ovir.numeral = private constant [28 x i8] c"0123456789+-.eEinfatyINFATY\00"
@ovir.unwritten = private constant [41 x i8] c"error: cannot write the program's output\00"
@ovir.no_stack = private constant [33 x i8] c"error: out of memory for a stack\00"

; Gives the exit status.
define internal i32 @ovir.close() {
  %error = call i32 @fflush(ptr null)
  %is_written = icmp eq i32 %error, 0
  br i1 %is_written, label %done, label %failed
failed:
  call void @perror(ptr @ovir.unwritten)
  ret i32 2
done:
  ret i32 0
}

; All that is printed from here on goes to standard error, whose name in C differs between libraries.
define internal void @ovir.begin_error() cold noinline {
  call i32 @fflush(ptr null)
  call i32 @dup2(i32 2, i32 1)
  ret void
}

define internal void @ovir.text(ptr %text, i64 %length) noinline {
entry:
  br label %look
look:
  %at = phi i64 [0, %entry], [%next, %write]
  %is_done = icmp eq i64 %at, %length
  br i1 %is_done, label %done, label %write
write:
  %place = getelementptr i8, ptr %text, i64 %at
  %byte = load i8, ptr %place
  %code = zext i8 %byte to i32
  call i32 @putchar(i32 %code)
  %next = add i64 %at, 1
  br label %look
done:
  ret void
}

define internal void @ovir.string(ptr %text) {
  %length = call i64 @strlen(ptr %text)
  call void @ovir.text(ptr %text, i64 %length)
  ret void
}

define internal void @ovir.print_integer(i64 %word) noinline {
  call i32 (ptr, ...) @printf(ptr @ovir.decimal, i64 %word)
  ret void
}

define internal void @ovir.print_truth(i64 %word) noinline {
  %is_false = icmp eq i64 %word, 0
  %text = select i1 %is_false, ptr @ovir.false, ptr @ovir.true
  call void @ovir.string(ptr %text)
  ret void
}

; The bounds are where the rounded log10 reaches 10 and -10.
define internal void @ovir.print_float(i64 %word) noinline {
  %x = bitcast i64 %word to double
  %size = and i64 %word, u0x7FFFFFFFFFFFFFFF
  %is_nan = icmp ugt i64 %size, u0x7FF0000000000000
  %is_infinite = icmp eq i64 %size, u0x7FF0000000000000
  %is_large = icmp uge i64 %size, u0x4202A05F1FFFFFF6
  %below = sub i64 %size, 1
  %is_small = icmp ult i64 %below, u0x3DDB7CDFD9D7BDCA
  %is_extreme = or i1 %is_large, %is_small
  %is_positive = icmp sge i64 %word, 0
  %skipped = zext i1 %is_positive to i64
  %infinity = getelementptr i8, ptr @ovir.infinity, i64 %skipped
  %digits = select i1 %is_extreme, ptr @ovir.scientific, ptr @ovir.fixed
  %number = select i1 %is_infinite, ptr %infinity, ptr %digits
  %format = select i1 %is_nan, ptr @ovir.nan, ptr %number
  call i32 (ptr, ...) @printf(ptr %format, double %x)
  ret void
}

; How many bytes follow the first in a character's UTF-8.
define internal i32 @ovir.tail(i32 %code) {
  %has1 = icmp uge i32 %code, u0x80
  %has2 = icmp uge i32 %code, u0x800
  %has3 = icmp uge i32 %code, u0x10000
  %few = zext i1 %has1 to i32
  %more = select i1 %has2, i32 2, i32 %few
  %tail = select i1 %has3, i32 3, i32 %more
  ret i32 %tail
}

define internal void @ovir.print_character(i64 %word) noinline {
entry:
  %code = trunc i64 %word to i32
  %tail = call i32 @ovir.tail(i32 %code)
  %bits = mul i32 %tail, 6
  %top = lshr i32 %code, %bits
  %marks = lshr i32 u0xFF80, %tail
  %marked = or i32 %top, %marks
  %is_ascii = icmp eq i32 %tail, 0
  %first = select i1 %is_ascii, i32 %code, i32 %marked
  br label %write
write:
  %byte = phi i32 [%first, %entry], [%next, %more]
  %left = phi i32 [%bits, %entry], [%rest, %more]
  call i32 @putchar(i32 %byte)
  %is_last = icmp eq i32 %left, 0
  br i1 %is_last, label %done, label %more
more:
  %rest = sub i32 %left, 6
  %shifted = lshr i32 %code, %rest
  %six = and i32 %shifted, u0x3F
  %next = or i32 %six, u0x80
  br label %write
done:
  ret void
}

; Each reader stores a word, and says whether its text was one of its type.

define internal i1 @ovir.read_truth(ptr %text, ptr %word) {
  %one = getelementptr i8, ptr @ovir.minus1, i64 1
  %is_true = call i1 @ovir.is(ptr %text, ptr @ovir.true, ptr %one)
  %is_minus1 = call i1 @ovir.is(ptr %text, ptr @ovir.minus1, ptr @ovir.minus1)
  %is_false = call i1 @ovir.is(ptr %text, ptr @ovir.false, ptr @ovir.0)
  %holds = or i1 %is_true, %is_minus1
  %bits = zext i1 %holds to i64
  store i64 %bits, ptr %word
  %is_read = or i1 %holds, %is_false
  ret i1 %is_read
}

define internal i1 @ovir.is(ptr %text, ptr %one, ptr %other) {
  %first = call i32 @strcmp(ptr %text, ptr %one)
  %second = call i32 @strcmp(ptr %text, ptr %other)
  %is_first = icmp eq i32 %first, 0
  %is_second = icmp eq i32 %second, 0
  %is_either = or i1 %is_first, %is_second
  ret i1 %is_either
}

; A decimal from `-%least` to `%most`.
define internal i1 @ovir.read_integer(ptr %text, ptr %word, i128 %least, i128 %most) {
entry:
  %sign = load i8, ptr %text
  %is_minus = icmp eq i8 %sign, 45
  %is_plus = icmp eq i8 %sign, 43
  %is_signed = or i1 %is_minus, %is_plus
  %start = zext i1 %is_signed to i64
  %bound = select i1 %is_minus, i128 %least, i128 %most
  br label %look
look:
  %at = phi i64 [%start, %entry], [%next, %add]
  %size = phi i128 [0, %entry], [%sum, %add]
  %place = getelementptr i8, ptr %text, i64 %at
  %byte = load i8, ptr %place
  %digit = sub i8 %byte, 48
  %is_digit = icmp ult i8 %digit, 10
  br i1 %is_digit, label %add, label %end
add:
  %units = zext i8 %digit to i128
  %tens = mul i128 %size, 10
  %sum = add i128 %tens, %units
  %next = add i64 %at, 1
  %fits = icmp ule i128 %sum, %bound
  br i1 %fits, label %look, label %too_large
too_large:
  ret i1 false
end:
  %positive = trunc i128 %size to i64
  %negative = sub i64 0, %positive
  %bits = select i1 %is_minus, i64 %negative, i64 %positive
  store i64 %bits, ptr %word
  %is_whole = icmp eq i8 %byte, 0
  %has_digits = icmp ugt i64 %at, %start
  %is_read = and i1 %is_whole, %has_digits
  ret i1 %is_read
}

; `strtod` also takes spaces, hexadecimal and `nan(...)`, which have other characters.
define internal i1 @ovir.read_float(ptr %text, ptr %word, i1 %is_single) {
  %end = alloca ptr
  %double = call double @strtod(ptr %text, ptr %end)
  %single = call float @strtof(ptr %text, ptr %end)
  %widened = fpext float %single to double
  %x = select i1 %is_single, double %widened, double %double
  store double %x, ptr %word
  %length = call i64 @strlen(ptr %text)
  %plain = call i64 @strspn(ptr %text, ptr @ovir.numeral)
  %rest = load ptr, ptr %end
  %next = load i8, ptr %rest
  %is_whole = icmp eq i8 %next, 0
  %is_plain = icmp eq i64 %plain, %length
  %has_text = icmp ne i64 %length, 0
  %is_number = and i1 %is_whole, %is_plain
  %is_read = and i1 %is_number, %has_text
  ret i1 %is_read
}

define internal i1 @ovir.read_character(ptr %text, ptr %word) {
entry:
  %lead = load i8, ptr %text
  %first = zext i8 %lead to i32
  %is_empty = icmp eq i32 %first, 0
  br i1 %is_empty, label %bad, label %look
look:
  %tail = phi i32 [0, %entry], [%at, %add]
  %whole = phi i32 [%first, %entry], [%longer, %add]
  %at = add i32 %tail, 1
  %place = getelementptr i8, ptr %text, i32 %at
  %byte = load i8, ptr %place
  %low = xor i8 %byte, u0x80
  %continues = icmp ult i8 %low, u0x40
  %has_room = icmp ult i32 %tail, 3
  %goes_on = and i1 %continues, %has_room
  br i1 %goes_on, label %add, label %end
add:
  %six = zext i8 %low to i32
  %raised = shl i32 %whole, 6
  %longer = or i32 %raised, %six
  br label %look
end:
  %ones = lshr i32 u0xFF80, %tail
  %marks = and i32 %ones, u0xFF
  %bits = mul i32 %tail, 6
  %placed = shl i32 %marks, %bits
  %unmarked = xor i32 %whole, %placed
  %is_alone = icmp eq i32 %tail, 0
  %code = select i1 %is_alone, i32 %first, i32 %unmarked
  %wide = zext i32 %code to i64
  store i64 %wide, ptr %word
  %needed = call i32 @ovir.tail(i32 %code)
  %is_shortest = icmp eq i32 %needed, %tail
  %is_whole = icmp eq i8 %byte, 0
  %plane = lshr i32 %code, 11
  %is_no_surrogate = icmp ne i32 %plane, u0x1B
  %is_in_range = icmp ule i32 %code, u0x10FFFF
  %is_one = and i1 %is_shortest, %is_whole
  %is_scalar = and i1 %is_no_surrogate, %is_in_range
  %is_read = and i1 %is_one, %is_scalar
  ret i1 %is_read
bad:
  ret i1 false
}

; Runs the program on a stack with up to `%most` bytes to recur in, and `%once` above and below those.
define internal void @ovir.start_on_stack(ptr %limit, i64 %most, i64 %once) {
entry:
  %attributes = alloca [128 x i8], align 16
  %thread = alloca i64
  call i32 @pthread_attr_init(ptr %attributes)
  br label %try
try:
  %room = phi i64 [%most, %entry], [%half, %retry]
  %above = add i64 %room, %once
  store i64 %above, ptr @ovir.stack
  %least = add i64 %above, %once
  %size = or i64 %least, u0xFFFF
  %pages = add i64 %size, 1
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 %pages)
  %error = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr @ovir.thread, ptr %limit)
  %has_started = icmp eq i32 %error, 0
  br i1 %has_started, label %wait, label %retry
retry:
  %half = lshr i64 %room, 1
  %is_hopeless = icmp eq i64 %half, 0
  br i1 %is_hopeless, label %failed, label %try
failed:
  call void @perror(ptr @ovir.no_stack)
  call void @exit(i32 1)
  unreachable
wait:
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr null)
  ret void
}

define internal ptr @ovir.thread(ptr %limit) {
  %top = call ptr @llvm.stacksave.p0()
  %room = load i64, ptr @ovir.stack
  %down = sub i64 0, %room
  %bottom = getelementptr i8, ptr %top, i64 %down
  store ptr %bottom, ptr %limit
  call void @ovir.start()
  ret ptr null
}
