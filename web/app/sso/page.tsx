export const metadata = { title: "Signing in" };

/** The identity provider's redirect target. `AuthGuard` renders `SsoCallback` in its place. */
export default function SsoPage() {
  return null;
}
