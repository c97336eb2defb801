/* USB cameras for a kernel that has none. With LD_PRELOAD, /dev/video* and /dev/v4l lie in $FAKE_DEV.
 *
 * A camera is a plain file: a struct camera, which the test reads and writes too, and then the buffers, so
 * mmap needs no help. Its MJPEG frames are the files $FAKE_DEV/<width>.jpg. Deleting it unplugs it.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAGIC = 0x4D414346, PAGE = 4096, BUFFERS = 4, BUFFER_BYTES = 1 << 18, CONTROLS = 6, AGE_MS = 500 };
enum { HAS_MJPEG = 1, HAS_FOCUS = 2, IS_METADATA = 4, IS_FROZEN = 8, IS_BUSY = 16 };

struct camera {
    int magic, model, flags, controls[CONTROLS];
    int format, width, height, fps, queued;
    long long due_ms;
};

/* Each switch comes before the value that it makes automatic. */
static const struct { unsigned id; int least, most; } controls[CONTROLS] = {
    {V4L2_CID_AUTO_WHITE_BALANCE, 0, 1}, {V4L2_CID_WHITE_BALANCE_TEMPERATURE, 2000, 6500},
    {V4L2_CID_EXPOSURE_AUTO, 0, 3},      {V4L2_CID_EXPOSURE_ABSOLUTE, 3, 2047},
    {V4L2_CID_FOCUS_AUTO, 0, 1},         {V4L2_CID_FOCUS_ABSOLUTE, 0, 250},
};
static const int widths[] = {160, 320}, rates[] = {30, 15};

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char *moved(const char *path) {
    static __thread char elsewhere[4096];
    if (strcmp(path, "/dev") && strcmp(path, "/dev/") && strncmp(path, "/dev/video", 10) && strncmp(path, "/dev/v4l", 8))
        return path;
    snprintf(elsewhere, sizeof elsewhere, "%s%s", getenv("FAKE_DEV"), path + 4);
    return elsewhere;
}

#define OPEN(name)                                   \
    int name(const char *path, int flags, ...) {     \
        va_list rest;                                \
        va_start(rest, flags);                       \
        int mode = va_arg(rest, int);                \
        va_end(rest);                                \
        return REAL(name)(moved(path), flags, mode); \
    }
OPEN(open)
OPEN(open64)
DIR *opendir(const char *path) { return REAL(opendir)(moved(path)); }
int stat64(const char *path, struct stat64 *out) { return REAL(stat64)(moved(path), out); }
int lstat64(const char *path, struct stat64 *out) { return REAL(lstat64)(moved(path), out); }
/* What a Python that was built for glibc before 2.33 calls instead, as conda-forge's is. */
int __xstat64(int version, const char *path, struct stat64 *out) { return stat64(path, out); }
int __lxstat64(int version, const char *path, struct stat64 *out) { return lstat64(path, out); }
ssize_t readlink(const char *path, char *out, size_t size) { return REAL(readlink)(moved(path), out, size); }

static long long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static int control_count(const struct camera *c) { return c->flags & HAS_FOCUS ? CONTROLS : CONTROLS - 2; }

static int control(struct camera *c, struct v4l2_control *asked, int is_write) {
    for (int i = 0; i < control_count(c); i++) {
        if (controls[i].id != asked->id) continue;
        int manual = i / 2 == 1 ? V4L2_EXPOSURE_MANUAL : 0;
        if (!is_write) return asked->value = c->controls[i], 0;
        if (i % 2 && c->controls[i - 1] != manual) return EACCES;
        if (i % 2 == 0 && asked->value == manual && c->controls[i] != manual)
            c->controls[i + 1] = controls[i + 1].least; /* the last manual value comes back */
        return c->controls[i] = asked->value, 0;
    }
    return EINVAL;
}

static int dequeue(int fd, struct camera *c, struct v4l2_buffer *buffer) {
    static char data[BUFFER_BYTES];
    if (c->flags & IS_FROZEN || now_ms() < c->due_ms || !c->queued) {
        if (fcntl(fd, F_GETFL) & O_NONBLOCK) return EAGAIN;
        for (;;) pause();
    }
    c->due_ms = now_ms() + 1000 / c->fps;
    buffer->index = __builtin_ctz(c->queued);
    c->queued &= c->queued - 1;
    if (c->format == V4L2_PIX_FMT_MJPEG) {
        snprintf(data, sizeof data, "%s/%d.jpg", getenv("FAKE_DEV"), c->width);
        int file = open(data, O_RDONLY);
        buffer->bytesused = read(file, data, sizeof data);
        close(file);
    } else {
        memset(data, 128, buffer->bytesused = c->width * c->height * 2);
    }
    long long exposed_ms = now_ms() - AGE_MS;
    buffer->timestamp = (struct timeval){exposed_ms / 1000, exposed_ms % 1000 * 1000};
    return pwrite(fd, data, buffer->bytesused, PAGE + buffer->index * BUFFER_BYTES) < 0 ? EIO : 0;
}

static int answer(int fd, struct camera *c, unsigned request, void *argument) {
    struct v4l2_buffer *buffer = argument;
    switch (request) {
    case VIDIOC_QUERYCAP: {
        struct v4l2_capability *out = memset(argument, 0, sizeof *out);
        snprintf((char *)out->card, sizeof out->card, "Webcam \"%d\"", c->model);
        out->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_META_CAPTURE | V4L2_CAP_STREAMING | V4L2_CAP_DEVICE_CAPS;
        out->device_caps = V4L2_CAP_STREAMING | (c->flags & IS_METADATA ? V4L2_CAP_META_CAPTURE : V4L2_CAP_VIDEO_CAPTURE);
        return 0;
    }
    case VIDIOC_ENUM_FMT: {
        struct v4l2_fmtdesc *out = argument;
        out->pixelformat = out->index ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
        return out->index > (c->flags & HAS_MJPEG) ? EINVAL : 0;
    }
    case VIDIOC_ENUM_FRAMESIZES: {
        struct v4l2_frmsizeenum *out = argument;
        if (out->index > 1) return EINVAL;
        out->type = V4L2_FRMSIZE_TYPE_DISCRETE;
        out->discrete = (struct v4l2_frmsize_discrete){widths[out->index], widths[out->index] * 3 / 4};
        return 0;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
        struct v4l2_frmivalenum *out = argument;
        if (out->index > 1) return EINVAL;
        out->type = V4L2_FRMIVAL_TYPE_DISCRETE;
        out->discrete = (struct v4l2_fract){1, rates[out->index]};
        return 0;
    }
    case VIDIOC_S_FMT: { /* as drivers do, it gives the nearest that it has */
        struct v4l2_pix_format *out = &((struct v4l2_format *)argument)->fmt.pix;
        if (c->flags & IS_BUSY) return EBUSY;
        if (out->pixelformat != V4L2_PIX_FMT_MJPEG || !(c->flags & HAS_MJPEG)) out->pixelformat = V4L2_PIX_FMT_YUYV;
        c->format = out->pixelformat;
        c->width = out->width = widths[out->width > 240];
        c->height = out->height = c->width * 3 / 4;
        out->field = V4L2_FIELD_NONE;
        c->fps = rates[0];
        return 0;
    }
    case VIDIOC_S_PARM:
    case VIDIOC_G_PARM: {
        struct v4l2_captureparm *out = &((struct v4l2_streamparm *)argument)->parm.capture;
        if (request == VIDIOC_S_PARM) c->fps = rates[out->timeperframe.denominator < 22 * out->timeperframe.numerator];
        out->capability = V4L2_CAP_TIMEPERFRAME;
        out->timeperframe = (struct v4l2_fract){1, c->fps};
        return 0;
    }
    case VIDIOC_QUERY_EXT_CTRL: {
        struct v4l2_query_ext_ctrl *out = argument;
        unsigned after = out->id & ~(V4L2_CTRL_FLAG_NEXT_CTRL | V4L2_CTRL_FLAG_NEXT_COMPOUND);
        int next = -1;
        for (int i = 0; i < control_count(c); i++)
            if (controls[i].id > after && (next < 0 || controls[i].id < controls[next].id)) next = i;
        if (next < 0) return EINVAL;
        *out = (struct v4l2_query_ext_ctrl){.id = controls[next].id, .type = V4L2_CTRL_TYPE_INTEGER, .step = 1,
                                            .minimum = controls[next].least, .maximum = controls[next].most};
        return 0;
    }
    case VIDIOC_G_CTRL: return control(c, argument, 0);
    case VIDIOC_S_CTRL: return control(c, argument, 1);
    case VIDIOC_G_INPUT: return *(int *)argument = 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        c->queued = 0;
        return ftruncate(fd, PAGE + BUFFERS * BUFFER_BYTES) ? ENOMEM : 0;
    case VIDIOC_QUERYBUF:
        buffer->length = BUFFER_BYTES;
        buffer->m.offset = PAGE + buffer->index * BUFFER_BYTES;
        return 0;
    case VIDIOC_QBUF: return c->queued |= 1 << buffer->index, 0;
    case VIDIOC_DQBUF: return dequeue(fd, c, buffer);
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF: return 0;
    default: return ENOTTY;
    }
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct camera c;
    struct stat file;
    if (_IOC_TYPE(request) != 'V' || pread(fd, &c, sizeof c, 0) != sizeof c || c.magic != MAGIC || fstat(fd, &file))
        return REAL(ioctl)(fd, request, argument);
    int error = file.st_nlink ? answer(fd, &c, request, argument) : ENODEV;
    size_t own = sizeof(int) * 3; /* the flags are the test's to change */
    if (pwrite(fd, (char *)&c + own, sizeof c - own, own) < 0) error = EIO;
    return error ? (errno = error, -1) : 0;
}
