! Modules, common blocks, saved variables, type-bound procedures and arrays. An internal procedure that is
! passed as an argument needs a trampoline, and so an executable stack.
module shapes
  implicit none
  type, abstract :: shape
  contains
    procedure(measure), deferred :: area
  end type
  abstract interface
    real function measure(self)
      import
      class(shape), intent(in) :: self
    end function
  end interface
  type, extends(shape) :: box
    real, allocatable :: sides(:)
  contains
    procedure :: area => box_area
  end type
  integer :: calls = 0
contains
  real function box_area(self)
    class(box), intent(in) :: self
    calls = calls + 1
    box_area = product(self%sides)
  end function
  subroutine smooth(grid)
    real, intent(inout) :: grid(:, :)
    integer :: n
    n = size(grid, 1)
    grid(2:n - 1, :) = (grid(1:n - 2, :) + grid(3:n, :)) / 2
    where (grid > 20) grid = sqrt(grid)
    grid = matmul(grid, transpose(grid)) / 100
  end subroutine
  pure function statistics(grid) result(found)
    real, intent(in) :: grid(:, :)
    real :: found(4)
    found = [sum(grid**2), minval(grid, grid > 1), sum(cshift(grid, 1, 2) * grid), real(count(grid > 3))]
    forall (integer :: i = 1:4) found(i) = found(5 - i) + dot_product(grid(:, i), grid(i, :))
  end function
  function describe(number) result(text)
    integer, intent(in) :: number
    character(:), allocatable :: text
    select case (number)
    case (0); text = 'none'
    case (1); text = 'one'
    case (2); text = 'two'
    case default; text = repeat('many ', number)
    end select
  end function
end module

recursive subroutine apply(f, times)
  external f
  integer :: times, total
  integer, save :: depth = 0
  common /tally/ total
  depth = depth + 1
  if (times > 0) call apply(f, times - 1)
  total = total + depth
  call f()
end subroutine

program varied
  use shapes
  class(shape), allocatable :: item
  real :: grid(6, 6)
  integer :: total
  common /tally/ total
  total = 0
  grid = reshape([(real(i), i = 1, 36)], [6, 6])
  call smooth(grid)
  item = box(grid(1:3, 2))
  print *, item%area(), maxloc(grid), describe(calls), describe(3)
  call outer(command_argument_count() + 5)
  print *, total, statistics(grid)
end program

subroutine outer(step)
  integer :: step, count
  count = 0
  call apply(inner, 2)
  print *, count
contains
  subroutine inner()
    count = count + step
  end subroutine
end subroutine
