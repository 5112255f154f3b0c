/* Preloaded into a real GTK or Qt 5 app, to drop its handlers while its widgets keep working.
 *
 * Every signal that is watched here adds a line to the file $TRIAL_HEARD. The app's handler is
 * skipped while the file $TRIAL_ORDER starts with "dropped". The few declarations that it needs
 * are repeated here, so that it builds without the toolkits' headers.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ORIGINAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static bool is_dropped(void) {
  char order[8] = "";
  FILE *file = fopen(getenv("TRIAL_HEARD"), "a");
  if (file) {
    fputs("signal\n", file);
    fclose(file);
  }
  if ((file = fopen(getenv("TRIAL_ORDER"), "r"))) {
    fgets(order, sizeof order, file);
    fclose(file);
  }
  return !strcmp(order, "dropped");
}

/* GTK */

enum { CONNECT_AFTER = 1, CONNECT_SWAPPED = 2 };
typedef struct {
  unsigned flags;
  void *marshal, *data, *notifiers, *callback;
} GCClosure;
typedef void Marshal(GCClosure *, void *, unsigned, void *, void *, void *);

Marshal g_cclosure_marshal_generic;
void g_closure_set_marshal(GCClosure *, Marshal *);
GCClosure *g_cclosure_new(void *, void *, void *), *g_cclosure_new_swap(void *, void *, void *);
GCClosure *g_cclosure_new_object(void *, void *), *g_cclosure_new_object_swap(void *, void *);

static void call_unless_dropped(GCClosure *closure, void *result, unsigned count, void *values,
                                void *hint, void *data) {
  if (!is_dropped()) g_cclosure_marshal_generic(closure, result, count, values, hint, data);
}

static bool is_app_handler(const char *signal, void *handler) {
  /* An app that calls gtk_dialog_run gets its answer through a handler inside GTK. */
  if (!strcmp(signal, "response")) return true;
  const char *watched[] = {"activate", "change-state", "clicked", "toggled", "row-activated"};
  Dl_info owner;
  for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
    if (!strcmp(signal, watched[i]))
      return dladdr(handler, &owner) && !strstr(owner.dli_fname, "/libgtk-") &&
             !strstr(owner.dli_fname, "/libgio-");
  return false;
}

unsigned long g_signal_connect_closure(void *object, const char *signal, GCClosure *closure,
                                       int after) {
  /* Only a C closure has no marshal yet. */
  if (!closure->marshal && is_app_handler(signal, closure->callback))
    g_closure_set_marshal(closure, call_unless_dropped);
  return ORIGINAL(g_signal_connect_closure)(object, signal, closure, after);
}

unsigned long g_signal_connect_data(void *object, const char *signal, void *handler, void *data,
                                    void *destroy, int flags) {
  if (!is_app_handler(signal, handler))
    return ORIGINAL(g_signal_connect_data)(object, signal, handler, data, destroy, flags);
  GCClosure *closure = flags & CONNECT_SWAPPED ? g_cclosure_new_swap(handler, data, destroy)
                                               : g_cclosure_new(handler, data, destroy);
  return g_signal_connect_closure(object, signal, closure, flags & CONNECT_AFTER);
}

unsigned long g_signal_connect_object(void *object, const char *signal, void *handler, void *data,
                                      int flags) {
  if (!data || !is_app_handler(signal, handler))
    return ORIGINAL(g_signal_connect_object)(object, signal, handler, data, flags);
  GCClosure *closure = flags & CONNECT_SWAPPED ? g_cclosure_new_object_swap(handler, data)
                                               : g_cclosure_new_object(handler, data);
  return g_signal_connect_closure(object, signal, closure, flags & CONNECT_AFTER);
}

/* Qt 5 */

#define CLASS_NAME "_ZNK11QMetaObject9classNameEv"
#define ACTIVATE "_ZN11QMetaObject8activateEP7QObjectPKS_iPPv"
enum { ACTION_TRIGGERED = 1, ACTION_TOGGLED = 4 };

const char *class_name(const void *type) __asm__(CLASS_NAME);
void emit(void *sender, const void *type, int signal, void **arguments) __asm__(ACTIVATE);

void emit(void *sender, const void *type, int signal, void **arguments) {
  static __typeof__(&emit) original;
  if (!original) original = dlsym(RTLD_NEXT, ACTIVATE);
  const char *name = class_name(type);
  bool is_watched =
      !strcmp(name, "QDialogButtonBox") ||
      (!strcmp(name, "QAction") && (signal == ACTION_TRIGGERED || signal == ACTION_TOGGLED));
  if (!is_watched || !is_dropped()) original(sender, type, signal, arguments);
}
