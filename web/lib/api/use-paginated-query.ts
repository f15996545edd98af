import { keepPreviousData, type QueryKey, useInfiniteQuery } from "@tanstack/react-query";

export const PAGE_SIZE = 50;

/** A paginated list. `fetchPage` receives the rows of all previous pages. */
export function usePaginatedQuery<Row>(
  queryKey: QueryKey,
  fetchPage: (previousRows: Row[]) => Promise<Row[]>,
) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetchPage(pageParam as Row[]),
    initialPageParam: [] as Row[],
    getNextPageParam: (lastPage, pages) => (lastPage.length === PAGE_SIZE ? pages.flat() : null),
    select: ({ pages }) => pages.flat(),
    placeholderData: keepPreviousData,
  });
}
