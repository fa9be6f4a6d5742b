// List-directed PRINT, and STOP. A statement collects a format and its values, and ends in one vprintf, so that the
// lines of different threads do not mix. Only a line that overflows the buffer takes more.
#include "device.h"

/// vprintf takes no more.
#define MAX_VALUES 32
#define LONGEST_PIECE 16

typedef struct {
  union {
    int64_t integer;
    double real;
  } values[MAX_VALUES];
  int count, length;
  bool follows_text;
  char format[368];
} Line;
static_assert(sizeof(Line) <= 640, "src/libraries.rs makes the room");

static void flush(Line *line) {
  line->format[line->length] = 0;
  vprintf(line->format, line->values);
  line->count = line->length = 0;
}

/// Adds a piece of the format, and leaves room for its two values at most.
[[gnu::noinline]] static void add(Line *line, const char *piece) {
  if (line->length + LONGEST_PIECE >= (int)sizeof line->format || line->count + 2 > MAX_VALUES)
    flush(line);
  while (*piece)
    line->format[line->length++] = *piece++;
  line->follows_text = false;
}

Line *_FortranAioBeginExternalListOutput(int, Line *line, int) {
  line->count = line->length = line->follows_text = 0;
  return line;
}

int _FortranAioEndIoStatement(Line *line) {
  add(line, "\n");
  flush(line);
  return 0;
}

[[gnu::noinline]] bool _FortranAioOutputAscii(Line *line, const char *text, size_t length) {
  if (!line->follows_text)
    add(line, " ");
  for (size_t at = 0; at < length; at++)
    add(line, text[at] == '%' ? "%%" : (char[]){text[at], 0});
  line->follows_text = true;
  return true;
}

bool _FortranAioOutputLogical(Line *line, bool value) {
  add(line, value ? " T" : " F");
  return true;
}

bool _FortranAioOutputInteger64(Line *line, int64_t value) {
  add(line, " %lld");
  line->values[line->count++].integer = value;
  return true;
}

bool _FortranAioOutputInteger32(Line *line, int32_t value) { return _FortranAioOutputInteger64(line, value); }
bool _FortranAioOutputInteger16(Line *line, int16_t value) { return _FortranAioOutputInteger64(line, value); }
bool _FortranAioOutputInteger8(Line *line, int8_t value) { return _FortranAioOutputInteger64(line, value); }

static bool add_real(Line *line, const char *format, double value) {
  add(line, format);
  line->values[line->count++].real = value;
  return true;
}

bool _FortranAioOutputReal32(Line *line, float value) { return add_real(line, " %#.7G", value); }
bool _FortranAioOutputReal64(Line *line, double value) { return add_real(line, " %#.16G", value); }

bool _FortranAioOutputComplex32(Line *line, float real, float imaginary) {
  return add_real(line, " (%#.7G", real) && add_real(line, ",%#.7G)", imaginary);
}

bool _FortranAioOutputComplex64(Line *line, double real, double imaginary) {
  return add_real(line, " (%#.16G", real) && add_real(line, ",%#.16G)", imaginary);
}

static bool add_element(Line *line, const CFI_cdesc_t *array, const void *element) {
  const float *singles = element;
  const double *doubles = element;
  switch (array->type) {
  case CFI_type_int8_t:
    return _FortranAioOutputInteger8(line, *(const int8_t *)element);
  case CFI_type_int16_t:
    return _FortranAioOutputInteger16(line, *(const int16_t *)element);
  case CFI_type_int32_t:
    return _FortranAioOutputInteger32(line, *(const int32_t *)element);
  case CFI_type_int64_t:
    return _FortranAioOutputInteger64(line, *(const int64_t *)element);
  case CFI_type_float:
    return _FortranAioOutputReal32(line, *singles);
  case CFI_type_double:
    return _FortranAioOutputReal64(line, *doubles);
  case CFI_type_float_Complex:
    return _FortranAioOutputComplex32(line, singles[0], singles[1]);
  case CFI_type_double_Complex:
    return _FortranAioOutputComplex64(line, doubles[0], doubles[1]);
  case CFI_type_char:
    return _FortranAioOutputAscii(line, element, array->elem_len);
  default: // cuf-to-ir lets no other types through than the kinds of LOGICAL
    return _FortranAioOutputLogical(line, *(const char *)element);
  }
}

[[gnu::noinline]] bool _FortranAioOutputDescriptor(Line *line, const CFI_cdesc_t *array) {
  for (int64_t index = 0; index < element_count(array); index++)
    add_element(line, array, element_at(array, index));
  return true;
}

/// The host sees a failed launch.
[[noreturn]] static void stop(const char *text, size_t length, const int *code) {
  Line line;
  _FortranAioOutputAscii(_FortranAioBeginExternalListOutput(0, &line, 0), "Fortran STOP in device code: ", 29);
  _FortranAioOutputAscii(&line, text, length);
  if (code)
    _FortranAioOutputInteger32(&line, *code);
  _FortranAioEndIoStatement(&line);
  __builtin_trap();
}

void _FortranAStopStatement(int code, bool, bool) { stop("code", 4, &code); }
void _FortranAStopStatementText(const char *text, size_t length, bool, bool) { stop(text, length, nullptr); }

void _FortranAReportFatalUserError(const char *message, const char *, int) {
  size_t length = 0;
  while (message[length])
    length++;
  stop(message, length, nullptr);
}
