// Assignment between host and device.
//
// Arrays of one type go straight from one to the other, in as few copies as cudart's pitched ones allow. What those
// cannot do (conversion, reversal, overlap, a scalar for every element) happens in buffers on the host.
#include "runtime.h"

/// One axis of a copy, with the strides of both sides.
typedef struct {
  int64_t count, to, from;
} Axis;

/// `run` contiguous bytes, repeated along each axis.
typedef struct {
  char *to;
  const char *from;
  size_t run;
  int rank;
  Axis axes[MAX_RANK];
} Copy;

typedef struct {
  Place place;
  Stream stream;
} Context;

typedef struct {
  Descriptor descriptor;
  Dimension dimensions[MAX_RANK];
} Buffer;

static void check_transfer(Context context, int error) { check(context.place, "a data transfer", error); }

/// Joins the axes that are contiguous on both sides. False if the sides run in opposite directions.
static bool plan_copy(Copy *copy, const Descriptor *to, const Descriptor *from) {
  *copy = (Copy){to->start, from->start, to->element_size, 0, {}};
  for (int index = 0; index < to->rank; index++) {
    Axis axis = {to->dimensions[index].extent, to->dimensions[index].stride, from->dimensions[index].stride};
    if (axis.count == 1)
      continue;
    if ((axis.to < 0) != (axis.from < 0))
      return false;
    if (axis.to < 0) {
      copy->to += (axis.count - 1) * axis.to;
      copy->from += (axis.count - 1) * axis.from;
      axis = (Axis){axis.count, -axis.to, -axis.from};
    }
    Axis *inner = copy->rank ? &copy->axes[copy->rank - 1] : nullptr;
    if (!inner && axis.to == (int64_t)copy->run && axis.from == axis.to)
      copy->run *= axis.count;
    else if (inner && axis.to == inner->count * inner->to && axis.from == inner->count * inner->from)
      inner->count *= axis.count;
    else
      copy->axes[copy->rank++] = axis;
  }
  return true;
}

/// cudart takes no larger pitch.
static bool is_pitch(Axis axis) { return axis.to <= INT32_MAX && axis.from <= INT32_MAX; }

static bool is_stack_of(Axis rows, Axis planes) {
  return is_pitch(rows) && planes.to % rows.to == 0 && planes.from % rows.from == 0 &&
         planes.to / rows.to >= rows.count && planes.from / rows.from >= rows.count;
}

static void enqueue(Copy copy, Context context) {
  Axis rows = copy.axes[0], planes = copy.axes[1];
  if (copy.rank == 0)
    return check_transfer(context, cudaMemcpyAsync(copy.to, copy.from, copy.run, cudaMemcpyDefault, context.stream));
  if (copy.rank == 1 && is_pitch(rows))
    return check_transfer(context, cudaMemcpy2DAsync(copy.to, rows.to, copy.from, rows.from, copy.run, rows.count,
                                                     cudaMemcpyDefault, context.stream));
  if (copy.rank == 2 && is_stack_of(rows, planes)) {
    CopySide from = {.start = copy.from, .pitch = rows.from, .width = copy.run, .height = planes.from / rows.from};
    CopySide to = {.start = copy.to, .pitch = rows.to, .width = copy.run, .height = planes.to / rows.to};
    Copy3D whole = {from, to, copy.run, rows.count, planes.count, cudaMemcpyDefault};
    return check_transfer(context, cudaMemcpy3DAsync(&whole, context.stream));
  }

  int shortest = 0;
  for (int index = 1; index < copy.rank; index++)
    if (copy.axes[index].count <= copy.axes[shortest].count)
      shortest = index;
  Axis outer = copy.axes[shortest];
  memmove(&copy.axes[shortest], &copy.axes[shortest + 1], (--copy.rank - shortest) * sizeof(Axis));
  for (int64_t step = 0; step < outer.count; step++, copy.to += outer.to, copy.from += outer.from)
    enqueue(copy, context);
}

static void run(Copy copy, Context context) {
  if (copy.rank == 0 && context.stream == 0) {
    check_transfer(context, cudaMemcpy(copy.to, copy.from, copy.run, cudaMemcpyDefault));
  } else {
    enqueue(copy, context);
  }
  // Even cudaMemcpy may return early, if both sides are device or managed memory.
  check_transfer(context, cudaStreamSynchronize(context.stream));
}

/// The lowest address of an array, or the one behind its highest.
static const char *bound(const Descriptor *array, bool is_upper) {
  const char *address = array->start + (is_upper ? array->element_size : 0);
  for (const Dimension *axis = array->dimensions; axis < array->dimensions + array->rank; axis++)
    if ((axis->stride > 0) == is_upper)
      address += (axis->extent - 1) * axis->stride;
  return address;
}

static bool may_overlap(const Descriptor *a, const Descriptor *b) {
  return bound(a, false) < bound(b, true) && bound(b, false) < bound(a, true);
}

/// Packed host memory for the elements of `model`, with each axis in the same direction. Returns what to free.
static void *make_buffer(Buffer *buffer, const Descriptor *model, Context context) {
  char *memory = malloc(element_count(model) * model->element_size);
  if (!memory)
    OWN(fail)(context.place, "a data transfer", "the host is out of memory");
  buffer->descriptor = *model;
  buffer->descriptor.start = memory;
  int64_t stride = model->element_size;
  for (int axis = 0; axis < model->rank; stride *= model->dimensions[axis++].extent) {
    Dimension original = model->dimensions[axis];
    buffer->dimensions[axis] = (Dimension){1, original.extent, original.stride < 0 ? -stride : stride};
    if (original.stride < 0)
      buffer->descriptor.start += (original.extent - 1) * stride;
  }
  return memory;
}

static bool is_same_type(const Descriptor *a, const Descriptor *b) {
  return a->type == b->type && a->element_size == b->element_size;
}

/// Assigns the first `rank` axes on the host.
static void assign_on_host(char *target, const Descriptor *to, const char *source, const Descriptor *from, int rank,
                           Context context) {
  if (rank > 0) {
    Dimension axis = to->dimensions[rank - 1];
    int64_t source_stride = from->rank ? from->dimensions[rank - 1].stride : 0;
    for (int64_t index = 0; index < axis.extent; index++)
      assign_on_host(target + index * axis.stride, to, source + index * source_stride, from, rank - 1, context);
  } else if (is_same_type(to, from)) {
    memcpy(target, source, to->element_size);
  } else if (!OWN(convert)(target, to, source, from)) {
    OWN(fail)(context.place, "a data transfer", "there is no conversion between these types");
  }
}

/// Sends a seed, and doubles it on the device.
static void fill(char *start, size_t size, const char *element, size_t element_size, Context context) {
  if (!memcmp(element, element + 1, element_size - 1)) {
    check_transfer(context, cudaMemsetAsync(start, (uint8_t)*element, size, context.stream));
    return check_transfer(context, cudaStreamSynchronize(context.stream));
  }
  enum { SEED_SIZE = 1 << 20 };
  size_t done = size < SEED_SIZE ? size : (SEED_SIZE / element_size + 1) * element_size;
  char *seed = malloc(done);
  if (!seed)
    OWN(fail)(context.place, "a data transfer", "the host is out of memory");
  for (size_t at = 0; at < done; at += element_size)
    memcpy(seed + at, element, element_size);
  done = done < size ? done : size;
  enqueue((Copy){.to = start, .from = seed, .run = done}, context);
  for (; done < size; done *= 2)
    enqueue((Copy){.to = start + done, .from = start, .run = done < size - done ? done : size - done}, context);
  check_transfer(context, cudaStreamSynchronize(context.stream));
  free(seed);
}

static void assign_through_host(const Descriptor *to, const Descriptor *from, Context context) {
  Buffer source, target;
  Copy copy;
  void *source_memory = make_buffer(&source, from, context);
  plan_copy(&copy, &source.descriptor, from);
  run(copy, context);

  bool is_fill = from->rank == 0 && is_contiguous(to);
  Descriptor element = *to;
  element.rank = 0;
  void *target_memory = make_buffer(&target, is_fill ? &element : to, context);
  assign_on_host(target.descriptor.start, &target.descriptor, source.descriptor.start, &source.descriptor,
                 target.descriptor.rank, context);
  if (is_fill) {
    fill(to->start, element_count(to) * to->element_size, target_memory, to->element_size, context);
  } else {
    plan_copy(&copy, to, &target.descriptor);
    run(copy, context);
  }
  free(source_memory);
  free(target_memory);
}

void OWN(assign)(const Descriptor *to, const Descriptor *from, Place place) {
  if (!to->start || !from->start)
    OWN(fail)(place, "a data transfer", "one side is not allocated");
  for (int axis = 0; axis < from->rank; axis++)
    if (to->rank != from->rank || to->dimensions[axis].extent != from->dimensions[axis].extent)
      OWN(fail)(place, "a data transfer", "the two sides differ in shape");
  if (element_count(to) * to->element_size == 0)
    return;
  Context context = {place, OWN(stream_between)(to->start, from->start)};
  Copy copy;
  if (to->rank == from->rank && is_same_type(to, from) && !may_overlap(to, from) && plan_copy(&copy, to, from))
    run(copy, context);
  else
    assign_through_host(to, from, context);
}

void FLANG(DataTransferPtrPtr)(void *to, const void *from, size_t size, unsigned, const char *file, int line) {
  run((Copy){.to = to, .from = from, .run = size}, (Context){{file, line}, OWN(stream_between)(to, from)});
}

void FLANG(DataTransferDescDescNoRealloc)(const Descriptor *to, const Descriptor *from, unsigned, const char *file,
                                          int line) {
  OWN(assign)(to, from, (Place){file, line});
}

void FLANG(DataTransferCstDesc)(const Descriptor *to, const Descriptor *from, unsigned, const char *file, int line) {
  OWN(assign)(to, from, (Place){file, line});
}

void FLANG(DescriptorCheckSection)(const Descriptor *array, const char *file, int line) {
  if (array && array->start && !is_contiguous(array))
    OWN(fail)((Place){file, line}, "passing a device array",
              "the section is not contiguous, and the dummy argument has to be");
}
