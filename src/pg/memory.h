// Memory for code that an error may leave by longjmp: it belongs to a context, and no destructor ever runs.
#pragma once

#include "pg/server.h"

namespace cdc {

template <typename T, typename... Args>
T *make(Args &&...args)
{
    static_assert(std::is_trivially_destructible_v<T>);
    return new (palloc(sizeof(T))) T(std::forward<Args>(args)...);
}

template <typename T>
T *make_array(int count)
{
    static_assert(std::is_trivially_copyable_v<T>);
    return static_cast<T *>(palloc0(sizeof(T) * (count + 1))); // NOLINT(bugprone-sizeof-expression)
}

// A view of an array that something else owns.
template <typename T>
class Span {
public:
    Span() = default;
    Span(T *items, int size) : items_(items), size_(size) {}

    int size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T &operator[](int index) const
    {
        Assert(index >= 0 && index < size_);
        return items_[index];
    }
    T &back() const { return (*this)[size_ - 1]; }
    T *begin() const { return items_; }
    T *end() const { return items_ + size_; }

    // size() if it is not there.
    int index_of(const T &item) const { return static_cast<int>(std::find(begin(), end(), item) - begin()); }
    bool contains(const T &item) const { return index_of(item) < size_; }

    template <typename Test>
    int index_if(Test test) const
    {
        return static_cast<int>(std::find_if(begin(), end(), test) - begin());
    }

    template <typename Test>
    T *find(Test test) const
    {
        T *found = std::find_if(begin(), end(), test);
        return found == end() ? nullptr : found;
    }

protected:
    T *items_ = nullptr;
    int size_ = 0;
};

// A growing array in the context that was current when it was made. It cannot be copied, because push may move the
// elements. A Span of it is valid until then, even after the Vec has gone.
template <typename T>
class Vec : public Span<T> {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Vec() = default;
    Vec(const Vec &) = delete;
    Vec(Vec &&) noexcept = default;
    Vec &operator=(const Vec &) = delete;
    Vec &operator=(Vec &&) noexcept = default;

    Vec(std::initializer_list<T> items)
    {
        for (const T &item : items)
            push(item);
    }

    T &push(T item)
    {
        if (size_ == capacity_) {
            capacity_ = std::max(4, capacity_ * 2);
            const Size bytes = sizeof(T) * capacity_; // NOLINT(bugprone-sizeof-expression)
            items_ =
                static_cast<T *>(items_ == nullptr ? MemoryContextAlloc(context_, bytes) : repalloc(items_, bytes));
        }
        return *new (&items_[size_++]) T(std::move(item));
    }

    void append(Span<T> items)
    {
        for (const T &item : items)
            push(item);
    }

    void pop()
    {
        Assert(size_ > 0);
        size_--;
    }
    void clear() { size_ = 0; }

private:
    using Span<T>::items_;
    using Span<T>::size_;

    MemoryContext context_ = CurrentMemoryContext;
    int capacity_ = 0;
};

// A reference to a lambda, for parameters. It must not outlive the call.
template <typename Signature>
class Callback;

template <typename Result, typename... Args>
class Callback<Result(Args...)> {
public:
    template <typename Body>
    Callback(const Body &body) // NOLINT(google-explicit-constructor)
        : body_(&body), call_([](const void *target, Args... args) -> Result {
              return (*static_cast<const Body *>(target))(std::forward<Args>(args)...);
          })
    {
    }

    Result operator()(Args... args) const { return call_(body_, std::forward<Args>(args)...); }

private:
    const void *body_;
    Result (*call_)(const void *, Args...);
};

using Action = Callback<void()>;

inline MemoryContext new_context(MemoryContext parent = CurrentMemoryContext)
{
    return AllocSetContextCreate(parent, "cdc_scd", ALLOCSET_DEFAULT_SIZES);
}

template <typename Body>
void in_context(MemoryContext context, const Body &body)
{
    MemoryContext outer = MemoryContextSwitchTo(context);
    body();
    MemoryContextSwitchTo(outer);
}

// Frees all that the body allocates.
template <typename Body>
void with_scratch_memory(const Body &body)
{
    MemoryContext scratch = new_context();
    in_context(scratch, body);
    MemoryContextDelete(scratch);
}

// Runs one step of a long loop: cancellable, and leaving no garbage.
template <typename Body>
void per_row(MemoryContext scratch, const Body &body)
{
    CHECK_FOR_INTERRUPTS();
    in_context(scratch, body);
    MemoryContextReset(scratch);
}

inline bool same_text(const char *a, const char *b)
{
    return a == nullptr || b == nullptr ? a == b : strcmp(a, b) == 0;
}

inline bool has_name(Span<const char *> names, const char *name)
{
    return names.find([&](const char *other) { return same_text(other, name); }) != nullptr;
}

inline void add_name_once(Vec<const char *> &names, const char *name)
{
    if (!has_name(names, name))
        names.push(name);
}

inline Vec<Oid> oids_of(const List *list)
{
    Vec<Oid> oids;
    for (int i = 0; i < list_length(list); i++)
        oids.push(list_nth_oid(list, i));
    return oids;
}

} // namespace cdc
